"""Reading an lme4-style formula.

formulaic evaluates terms as Python, so it never sees a column's name: each is swapped for a plain alias
first, and any other word must be a known function.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise

from ....protocols.errors import InputError

_TOKEN = re.compile(
    r"""`[^`]*` | "[^"\\]*" | '[^'\\]*' | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?
    | [^\W\d][\w.]* | \|\| | [=!<>]= | \*\* | \S""",
    re.VERBOSE,
)
_FUNCTIONS = (
    *("C", "I", "abs", "bs", "center", "exp", "factor", "log", "log10", "log1p", "log2", "poly", "scale"),
    *("sqrt", "np.abs", "np.exp", "np.log", "np.log1p", "np.sqrt"),
)
_CONSTANTS = {"True", "False", "contr.helmert", "contr.poly", "contr.sum", "contr.treatment"}


@dataclass(frozen=True)
class RandomTerm:
    effects: str
    correlated: bool


@dataclass(frozen=True)
class Formula:
    """A formula's parts, written in aliases."""

    response: str
    fixed: str
    random: tuple[RandomTerm, ...]
    grouping: tuple[str, ...]
    columns: dict[str, str]  # by alias

    def label(self, text: str) -> str:
        """Put the columns' own names back."""
        return re.sub(r"_column\d+_", lambda alias: self.columns.get(alias[0], alias[0]), text)

    def aliases_in(self, *parts: str) -> list[str]:
        return [alias for alias in self.columns if any(alias in part for part in parts)]


def parse_formula(text: str, available: Iterable[object]) -> Formula:
    names = [str(name) for name in available]
    _refuse_unquoted(text, names)
    tokens, columns = _with_aliases(_TOKEN.findall(text), names)
    sides = _split(tokens, "~")
    if len(sides) != 2 or not all(sides):
        raise InputError(f"formula {text!r} must read 'response ~ terms', as in 'y ~ x + (1 | person)'")
    fixed: list[list[str]] = []
    random, groupings = [], set()
    for term in _split(sides[1], "+"):
        if not {"|", "||"} & set(term):
            fixed.append(term)
            continue
        if term[-2:] == ["-", "1"]:
            term = term[:-2]
            fixed.append(["0"])
        bar = "||" if "||" in term else "|"
        halves = _split(term[1:-1], bar) if term[0] == "(" and term[-1] == ")" else []
        if len(halves) != 2 or not all(halves):
            raise InputError(f"formula {text!r}: write random effects as '+ (effects | group)'")
        grouping = ["".join(part) for part in _split(halves[1], ":")]
        groupings.add(tuple(sorted(grouping)))
        if len(groupings) > 1 or not set(grouping) <= set(columns):
            raise InputError(
                f"formula {text!r}: a model has one grouping factor, either a column or a combination "
                "such as 'person:session'; nested and crossed factors are not supported"
            )
        random.append(RandomTerm("".join(halves[0]), correlated=bar == "|"))
    if not all(fixed):
        raise InputError(f"formula {text!r} has a '+' with no term beside it")
    return Formula(
        response="".join(sides[0]),
        fixed=" + ".join("".join(term) for term in fixed) or "1",
        random=tuple(random),
        grouping=tuple(grouping) if random else (),
        columns=columns,
    )


def _refuse_unquoted(text: str, names: list[str]) -> None:
    """Left bare, a column called 'self-other' would be read as 'self' without 'other'."""
    bare = re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'""", "`", text)
    for name in names:
        needs_quotes = re.search(r"[^\W\d]", name) and not re.fullmatch(r"\s*[^\W\d][\w.]*\s*", name)
        if needs_quotes and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", bare):
            raise InputError(f"column {name!r} holds spaces or symbols: write it as `{name}` in the formula")


def _with_aliases(tokens: list[str], names: list[str]) -> tuple[list[str], dict[str, str]]:
    aliases: dict[str, str] = {}
    safe = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        quoted = len(token) > 1 and token[0] == "`"
        word = token[0].isalpha() or token[0] == "_"
        if word and (token in _CONSTANTS or following == "="):
            safe.append(token)
        elif word and following == "(":
            if token not in _FUNCTIONS:
                raise InputError(f"a formula cannot call {token!r}; it can call {', '.join(_FUNCTIONS)}")
            safe.append(token)
        elif word or quoted:
            name = token.strip("`")
            require_column(name, names)
            safe.append(aliases.setdefault(name, f"_column{len(aliases)}_"))
        elif token in set(".`'\"\\{}#;$@"):
            raise InputError(f"a formula cannot hold a lone {token!r}")
        else:
            safe.append("**" if token == "^" else token)  # in Python, I(x^2) would be an exclusive or
    return _apart(safe), {alias: name for name, alias in aliases.items()}


def require_column(name: str, names: list[str]) -> None:
    if names.count(name) > 1:
        raise InputError(f"the data have {names.count(name)} columns called {name!r}")
    if name not in names:
        close = get_close_matches(name, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"they have {', '.join(names[:30])}"
        raise InputError(f"the data have no column {name!r}; {hint}")


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    """Split at each separator that is outside all brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth < 0:
            break
        if token == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    if depth:
        raise InputError("the formula's brackets do not match")
    return parts


def _apart(tokens: list[str]) -> list[str]:
    """Refuse 'x z', which would be joined into one word."""
    for pair in pairwise(tokens):
        if all(re.match(r"[\w.]", token) for token in pair):
            raise InputError("the formula has two names or numbers with no operator between them")
    return tokens
