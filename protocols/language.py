"""The built-in texts in other languages, and finding those that are still in English."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .paradigm import BUILT_IN
from .protocol import Protocol, Text
from .settings import merge, read_toml

ENGLISH = "en"
LANGUAGES = Path(__file__).with_name("languages")


def shipped_languages() -> list[str]:
    return sorted(path.stem for path in LANGUAGES.glob("*.toml"))


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every text in these tables and lists, with its dotted key."""
    if isinstance(value, str):
        yield key.lstrip("."), value
    elif isinstance(value, Mapping | list | tuple):
        for part, inner in value.items() if isinstance(value, Mapping) else enumerate(value, start=1):
            yield from leaves(inner, f"{key}.{part}")


def rewrite(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: rewrite(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [rewrite(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def has_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]", re.sub(r"\{\w+\}", "", text)))


def in_its_language(values: Mapping[str, Any]) -> dict[str, Any]:
    """A protocol file's values, with the built-in texts and the font of its `language`."""
    language, text = str(values.get("language", ENGLISH)), values.get("text", {})
    if language == ENGLISH or not isinstance(text, Mapping):
        return dict(values)
    translated = _translate(text, str(values.get("paradigm")), language)
    return {**values, "text": translated, "font": values.get("font") or _font_for(language)}


def _translate(text: Mapping[str, Any], paradigm: str, language: str) -> dict[str, Any]:
    """A protocol's texts, with each that is still the built-in English one in this language."""
    english, translated = _english(paradigm), _translations(paradigm, language)
    sources = dict(leaves(english))
    phrases = {sources[key]: phrase for key, phrase in leaves(translated) if key in sources}
    # Such as the names of buttons and foods, which need no entry in English.
    glossaries = {key: table for key, table in translated.items() if not english.get(key)}
    whole = merge(Text().model_dump(), text)
    return merge(glossaries, rewrite(whole, lambda phrase: phrases.get(phrase, phrase)))


def untranslated(protocol: Protocol, only: Collection[str] = ()) -> list[str]:
    """The keys of the texts that are still in English. By default the components' are passed over."""
    if protocol.language == ENGLISH:
        return []
    english = {phrase for _, phrase in leaves(_english(protocol.paradigm)) if has_words(phrase)}
    english -= {phrase for _, phrase in leaves(_translations(protocol.paradigm, protocol.language))}  # names
    text = (
        protocol.text.model_dump(include=set(only))
        if only
        else protocol.text.model_dump(exclude={"components"})
    )
    return [f"text.{key}" for key, phrase in leaves(text) if phrase in english]


@cache
def _english(paradigm: str) -> dict[str, Any]:
    files = (read_toml(path) for path in sorted(BUILT_IN.glob("*.toml")))
    own: dict[str, Any] = next(
        (file["text"] for file in files if file.get("paradigm") == paradigm and "text" in file), {}
    )
    return merge(Text().model_dump(), own)


@cache
def _translations(paradigm: str, language: str) -> dict[str, Any]:
    if language not in shipped_languages():
        return {}
    tables = read_toml(LANGUAGES / f"{language}.toml")
    return merge(tables["shared"], tables.get(paradigm, {}))


@cache
def _font_for(language: str) -> Path | None:
    """One of this computer's fonts, for a language that the usual font does not cover."""
    if language not in shipped_languages():
        return None
    folders = [
        Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts"),
        *map(Path, ("/System/Library/Fonts", "/Library/Fonts", "/usr/share/fonts")),
    ]
    names = read_toml(LANGUAGES / f"{language}.toml").get("fonts", [])
    return next((path for name in names for folder in folders for path in folder.rglob(name)), None)
