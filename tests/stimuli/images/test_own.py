"""A lab's own pictures, as cameras and editors save them."""

import numpy as np
import pytest
from PIL import Image

from sociolab.protocols.errors import InputError
from sociolab.stimuli.images import own_pictures

RED = (200, 30, 30, 255)


def save(path, mode="RGB", size=(40, 40), **options):
    Image.new("RGB", size, RED[:3]).convert(mode, palette=Image.Palette.ADAPTIVE).save(path, **options)


def only(folder):
    [(_, picture)] = own_pictures(folder, 1)
    assert (picture.mode, picture.size) == ("RGBA", (512, 512))
    return picture


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.PNG", "RGBA"),
        ("a.JPG", "RGB"),
        ("a.jpeg", "CMYK"),
        ("a.gif", "P"),
        ("a.bmp", "RGB"),
        ("a.Tiff", "RGB"),
        ("a.webp", "RGB"),
    ],
)
def test_common_formats_give_the_same_picture(tmp_path, name, mode):
    save(tmp_path / name, mode)
    assert only(tmp_path).getpixel((256, 256)) == pytest.approx(RED, abs=4)


@pytest.mark.parametrize(("name", "dtype"), [("a.png", "<u2"), ("a.tif", "<u2"), ("a.tif", ">u2")])
def test_sixteen_bit_grey_keeps_its_level(tmp_path, name, dtype):
    Image.fromarray(np.full((8, 8), 100 * 257, dtype)).save(tmp_path / name)
    assert only(tmp_path).getpixel((256, 256)) == (100, 100, 100, 255)


def test_transparency_is_kept(tmp_path):
    Image.new("RGBA", (8, 8), (255, 255, 255, 100)).save(tmp_path / "a.png")
    assert only(tmp_path).getpixel((256, 256)) == (255, 255, 255, 100)


@pytest.mark.parametrize(("orientation", "covered"), [(1, (0, 128, 512, 384)), (6, (128, 0, 384, 512))])
def test_a_photo_is_turned_upright_and_fitted_whole(tmp_path, orientation, covered):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(tmp_path / "a.jpg", size=(2400, 1200), exif=exif)
    assert only(tmp_path).getbbox() == covered


def test_order_is_by_name_or_by_seed_and_clutter_is_passed_over(tmp_path):
    names = ["apple", "Brötchen", "cake", "Date", "egg.v2"]
    for name in names:
        save(tmp_path / f"{name}.png")
    for clutter in ("._apple.png", "Thumbs.db", "notes.txt"):
        (tmp_path / clutter).write_text("not a picture")
    (tmp_path / "old.png").mkdir()

    def order(count, seed=None):
        return [name for name, _ in own_pictures(tmp_path, count, seed)]

    assert order(5) == names
    assert order(5, 0) != names and set(order(5, 0)) == set(names)
    assert order(2, 0) == order(5, 0)[:2]
    with pytest.raises(InputError, match="5 of the 6 pictures"):
        order(6)


@pytest.mark.parametrize("kept", [0, 20, 300])
def test_a_damaged_file_is_named(tmp_path, kept):
    path = tmp_path / "cut.png"
    Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.png cannot be read"):
        own_pictures(tmp_path, 1)


def test_an_enormous_picture_is_refused_from_its_header(tmp_path):
    path = tmp_path / "vast.bmp"
    save(path)
    bitmap = path.read_bytes()
    path.write_bytes(bitmap[:18] + (50_000).to_bytes(4, "little") * 2 + bitmap[26:])
    with pytest.raises(InputError, match=r"vast\.bmp.*exceeds limit"):
        own_pictures(tmp_path, 1)


def test_a_missing_folder_a_shared_name_and_an_unknown_range_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        own_pictures(tmp_path / "missing", 1)
    save(tmp_path / "a.tif", "F")
    with pytest.raises(InputError, match="32-bit"):
        own_pictures(tmp_path, 1)
    save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"both a\.png and a\.tif"):
        own_pictures(tmp_path, 1)
