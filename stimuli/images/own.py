"""A lab's own pictures, in place of generated ones."""

import random
from pathlib import Path

from PIL import Image, ImageOps

from ...protocols.errors import InputError
from .light import SIZE

_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif")


def own_pictures(
    folder: str | Path, count: int | None, seed: int | None = None
) -> list[tuple[str, Image.Image]]:
    """Read pictures from a folder and fit each into the square that generated pictures fill.

    Parameters
    ----------
    folder
        Holds one picture a file. Hidden files, other kinds of file and subfolders are passed over.
    count
        How many to read; None for all.
    seed
        Shuffles the files before the first `count` are taken. Without it they are sorted by name.

    Returns
    -------
    list of (str, Image)
        Each file's name without its suffix, and its picture. Luminance is left as it is.
    """
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"Pictures cannot be read from {folder}: there is no such folder.")
    by_name: dict[str, Path] = {}
    for path in sorted(folder.iterdir(), key=lambda path: (path.stem.casefold(), path.name)):
        if path.suffix.lower() not in _SUFFIXES or path.name.startswith(".") or path.is_dir():
            continue
        if by_name.setdefault(path.stem, path) != path:
            raise InputError(
                f"{folder} holds both {by_name[path.stem].name} and {path.name}. "
                "The log knows a picture by its name without the suffix, so rename or remove one."
            )
    names = list(by_name)
    if count and len(names) < count:
        raise InputError(
            f"{folder} holds {len(names)} of the {count} pictures needed ({', '.join(_SUFFIXES)})."
        )
    if seed is not None:
        random.Random(seed).shuffle(names)
    return [(name, _read_square(by_name[name])) for name in names[:count]]


def _read_square(path: Path) -> Image.Image:
    try:
        with Image.open(path) as file:
            file.draft(None, (SIZE, SIZE))  # a camera's JPEG is decoded at a fraction of its size
            picture = ImageOps.exif_transpose(file)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture: {error}") from error
    if picture.mode.startswith("I;16"):  # Pillow would clip 16-bit greys to white
        picture = picture.convert("I").point(lambda level: level / 257)
    elif picture.mode in ("I", "F"):
        raise InputError(f"{path} has 32-bit greys, whose range is unknown. Save it with 8 or 16 bits.")
    scale = SIZE / max(picture.size)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    square = Image.new("RGBA", (SIZE, SIZE))
    fitted = picture.convert("RGBA").resize((width, height), Image.Resampling.LANCZOS)
    square.paste(fitted, ((SIZE - width) // 2, (SIZE - height) // 2))
    return square
