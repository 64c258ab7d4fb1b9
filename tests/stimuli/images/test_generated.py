"""Every generated set is repeatable, matched in size and luminance, and easy to tell apart."""

from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from sociolab.protocols.errors import InputError
from sociolab.stimuli import images

# Linear-light matrices for full dichromacy, from Machado, Oliveira and Fernandes (2009).
VISION = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
LEVELS = np.arange(256) / 255
LINEAR = np.where(LEVELS <= 0.04045, LEVELS / 12.92, ((LEVELS + 0.055) / 1.055) ** 2.4)
SEEDS = st.integers(0, 2**64)
SETS = {
    "symbols": lambda: images.symbols(130, 1),
    "fractals": lambda: images.fractals(48, 1),
    "foods": lambda: [images.food(name) for name in images.FOODS],
    "faces": lambda: [face.image for face in everyone()] + [images.computer()],
    "machines": lambda: images.slot_machines(8, 1),
    "agents": lambda: [images.agent_figure(index, 0) for index in range(4)],
    "moods": images.mood_faces,
}


@cache
def everyone():
    return images.faces(70, 1)


@cache
def pictures(kind):
    return SETS[kind]()


def on_screen(picture):
    return Image.alpha_composite(Image.new("RGBA", picture.size, "#404040"), picture).convert("RGB")


def luminance(picture):
    return (LINEAR[np.asarray(on_screen(picture))] @ TO_XYZ[1]).mean()


def lab(picture, vision="typical"):
    """CIELAB at 32 x 32, about what a glance takes in."""
    seen = (LINEAR[np.asarray(on_screen(picture).reduce(16))] @ np.transpose(VISION[vision])).clip(0, 1)
    xyz = seen @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 4 / 29), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def least_difference(views):
    """The mean colour difference (delta E) of the two that are most alike."""
    return min(np.linalg.norm(a - b, axis=-1).mean() for a, b in combinations(views, 2))


def covers(set_):
    return np.array([np.asarray(picture.getchannel("A").reduce(8)).ravel() / 255 for picture in set_])


def overlaps(set_):
    """Intersection over union of each pair of silhouettes."""
    inked = (covers(set_) > 0.5).astype(np.float32)
    shared = inked @ inked.T
    return shared / (inked.sum(axis=1) + inked.sum(axis=1)[:, None] - shared) - np.eye(len(inked))


@pytest.mark.parametrize("kind", SETS)
def test_a_set_is_matched_in_size_and_luminance(kind):
    set_ = pictures(kind)
    for picture in set_:
        assert (picture.mode, picture.size) == ("RGBA", (512, 512))
        left, top, right, bottom = picture.getbbox()
        assert min(left, top) > 0 and max(right, bottom) < 512, "cut off at the edge"
        assert sum(picture.getchannel("A").histogram()[1:255]) > 300, "edges are not smoothed"
    area = covers(set_).mean(axis=1)
    assert area == pytest.approx(area.mean(), rel=0.02)
    light = [images.mean_luminance(picture) for picture in set_]
    assert light == pytest.approx([np.mean(light)] * len(light), rel=0.015)
    assert light[0] == pytest.approx(luminance(set_[0]), rel=1e-3)


@pytest.mark.parametrize(
    "make", [images.symbols, images.fractals, images.slot_machines, images.faces], ids=lambda f: f.__name__
)
def test_a_seed_fixes_one_sequence_however_much_of_it_is_asked_for(make):
    assert make(2, 7) == make(3, 7)[:2]
    assert make(2, 7) != make(2, 8)
    with pytest.raises(InputError, match=r"1000000 .* at most \d+"):
        make(10**6, 7)


def test_no_two_symbols_are_alike():
    assert overlaps(pictures("symbols")).max() < 0.7


@settings(max_examples=3, deadline=None)
@given(SEEDS)
def test_paired_symbols_share_little_ink_and_are_not_one_shape_turned(seed):
    set_ = images.symbols(20, seed)
    assert overlaps(set_).diagonal(1)[::2].max() < 0.25
    for first, second in zip(set_[::2], set_[1::2], strict=True):
        assert overlaps([first, *(second.transpose(way) for way in Image.Transpose)])[0].max() < 0.8


@settings(max_examples=4, deadline=None)
@given(SEEDS)
def test_four_fractals_differ_in_outline_and_for_every_kind_of_colour_vision(seed):
    set_ = images.fractals(8, seed)
    assert [images.mean_luminance(picture) for picture in set_] == pytest.approx([0.17] * 8, rel=0.015)
    for group in (set_[:4], set_[4:]):
        assert overlaps(group).max() < 0.8
        for vision in VISION:
            assert least_difference([lab(picture, vision) for picture in group]) > 12


@pytest.mark.parametrize(("kind", "least"), [("fractals", 8), ("foods", 10), ("faces", 8), ("agents", 8)])
def test_no_two_pictures_are_alike(kind, least):
    assert least_difference([lab(picture) for picture in pictures(kind)]) > least


def test_machines_differ_without_their_colour():
    emblems = [np.asarray(machine.convert("L"))[30:200, 170:340] > 215 for machine in pictures("machines")]
    assert max((a & b).sum() / (a | b).sum() for a, b in combinations(emblems, 2)) < 0.7


def test_faces_differ_in_the_head_itself():
    assert least_difference([lab(face.image)[4:23, 10:22] for face in everyone()]) > 5


def test_any_thirty_faces_in_a_row_are_balanced_and_named_apart():
    people = everyone()
    assert len({face.name for face in people}) == 70
    for start in range(41):
        cells = Counter((face.gender, face.skin_tone) for face in people[start : start + 30])
        assert list(cells.values()) == [3] * 10


def test_matching_luminance_leaves_skin_tones_apart():
    cheeks = [[lab(face.image)[16, 13, 0] for face in everyone() if face.skin_tone == n] for n in range(1, 6)]
    assert (np.diff(np.median(cheeks, axis=1)) < -5).all()


@pytest.mark.parametrize("index", range(4))
def test_an_agent_lights_the_button_on_the_side_of_the_pose(index):
    left, rest, right = (images.agent_figure(index, pose) for pose in (-1, 0, 1))
    yellowness = [lab(frame)[27:29, [3, 28], 2].mean(axis=0) for frame in (left, rest, right)]
    assert (np.array(yellowness) > 30).tolist() == [[True, False], [False, False], [False, True]]
    assert left.getpixel((60, 60)) == rest.getpixel((60, 60)), "the wall flickers"
    assert images.mean_luminance(left) == pytest.approx(images.mean_luminance(rest), rel=0.05)


def test_the_sad_face_comes_first():
    def mouth_height(face, x):
        return 300 + np.flatnonzero(np.asarray(face.convert("L"))[300:440, x] < 90).mean()

    sad, happy = pictures("moods")
    assert mouth_height(sad, 256) < mouth_height(sad, 160)
    assert mouth_height(happy, 256) > mouth_height(happy, 160)


def test_what_cannot_be_drawn_is_named():
    with pytest.raises(InputError, match=r"'kale'.*apple"):
        images.food("kale")
    with pytest.raises(InputError, match="no agent 4"):
        images.agent_figure(4, 0)
    with pytest.raises(InputError, match="-1 to 1"):
        images.agent_figure(0, float("nan"))
