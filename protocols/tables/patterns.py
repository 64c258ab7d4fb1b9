"""Patterns that take a cell apart, such as "press {key}" or "{result:win|lose} *"."""

import re

WILDCARD = re.compile(r"\*|\{([a-z_][a-z0-9_]*)\}")
CHOICE = re.compile(r"\{([a-z_][a-z0-9_]*):([^{}]+)\}")
MOST_FIELDS = 30


def cell_pattern(pattern: str) -> re.Pattern[str]:
    """Each wildcard ends at the first place where the text after it fits, so no cell takes long to match."""
    pattern = pattern.strip().lower()
    names = [*filter(None, WILDCARD.findall(pattern)), *(name for name, _ in CHOICE.findall(pattern))]
    if len(set(names)) < len(names) or len(names) > MOST_FIELDS:
        raise ValueError(f"{pattern!r} may hold each field once, and {MOST_FIELDS} at most")
    first, *rest = WILDCARD.split(pattern)
    pieces = [_fixed(first)]
    pieces += [
        (f"(?P<{name}>.+?)" if name else ".*?") + _fixed(text)
        for name, text in zip(rest[::2], rest[1::2], strict=True)
    ]
    pieces[-1] += r"\Z"
    return re.compile("".join(f"(?>{piece})" for piece in pieces), re.IGNORECASE | re.DOTALL)


def _fixed(text: str) -> str:
    first, *rest = CHOICE.split(text)
    pieces = [_literal(first)]
    for name, words, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        longest_first = sorted(map(str.strip, words.split("|")), key=len, reverse=True)
        pieces.append(f"(?P<{name}>{'|'.join(map(_literal, longest_first))}){_literal(after)}")
    return "".join(pieces)


def _literal(text: str) -> str:
    return r"\s++".join(map(re.escape, re.split(r"\s+", text)))
