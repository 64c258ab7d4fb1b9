"""Items as pixels. One font and one renderer make a screen look the same on every computer."""

from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont

from .screen import BACKGROUND, DIM, PANEL, Box, Item, Movie, Picture, Screen, Stimulus, Text
from .typesetting import default_font, ink_of, typeset

SUPERSAMPLING = 3


class Renderer:
    def __init__(self, height: int, text_scale: float = 1.0, font: Path | None = None) -> None:
        self._height = height
        self._text_scale = text_scale
        self._font = font

    def render(self, item: Item) -> Image.Image:
        if isinstance(item, Text):
            return self._text(item)
        if isinstance(item, Picture):
            source = item.pictures.images[item.number]
            size = (self._pixels(item.height * source.width / source.height), self._pixels(item.height))
            return source.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
        return self._box(item) if isinstance(item, Box) else self._placeholder(item)

    def centre(self, item: Item) -> tuple[int, int]:
        return round(item.at[0] * self._height), round(item.at[1] * self._height)

    def compose(self, screen: Screen, width: int) -> Image.Image:
        """A whole screen as the window shows it, for documentation and ethics applications."""
        canvas = Image.new("RGB", (width, self._height), BACKGROUND)
        for item in screen:
            image, (x, y) = self.render(item), self.centre(item)
            canvas.paste(
                image, ((width - image.width) // 2 + x, (self._height - image.height) // 2 - y), image
            )
        return canvas

    def _pixels(self, length: float) -> int:
        # Even, so that a centred image lies on whole pixels and stays sharp.
        return max(2, 2 * round(length * self._height / 2))

    def _box(self, box: Box) -> Image.Image:
        size = (self._pixels(box.size[0]), self._pixels(box.size[1]))
        scale = self._height * SUPERSAMPLING
        image = _clear(
            (size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING), box.outline or box.fill or BACKGROUND
        )
        corners = (0, 0, image.width - 1, image.height - 1)
        line = round(box.line * scale) if box.outline else 0
        ImageDraw.Draw(image).rounded_rectangle(corners, box.radius * scale, box.fill, box.outline, line)
        return image.reduce(SUPERSAMPLING)

    def _placeholder(self, item: Movie | Stimulus) -> Image.Image:
        """Only the participant's window can draw these. Copies of the screen name them."""
        side = item.height if isinstance(item, Movie) else 0.3 * item.scale
        name = Path(item.file).name if isinstance(item, Movie) else str(item).partition("(")[0]
        image = self._box(Box((side, side), fill=PANEL, outline=DIM, line=0.003))
        font = ImageFont.truetype(default_font(), max(1, image.height // 10))
        ImageDraw.Draw(image).text((image.width / 2, image.height / 2), name, DIM, font, "mm")
        return image

    def _text(self, text: Text) -> Image.Image:
        block = typeset(text, self._font, self._text_scale)
        size = (self._pixels(block.width + block.size), self._pixels(block.height))
        image = _clear(size, text.colour)
        image.putalpha(ink_of(block, self._font or default_font(text.bold), block.size * self._height, size))
        return image


def _clear(size: tuple[int, int], colour: str) -> Image.Image:
    # Transparent in the item's own colour, so that its soft edges do not darken.
    return Image.new("RGBA", size, (*ImageColor.getrgb(colour)[:3], 0))
