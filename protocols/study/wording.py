"""A study's own texts in one language, with its values and currency filled in."""

import re
from collections.abc import Collection, Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from ..language import has_words, leaves, rewrite

READ_BY_PARTICIPANTS = {"pages", "statements", "text", "options", "anchors", "explanation"}


def in_language(value: Any, language: str, known: Collection[str], key: str, done: dict[str, bool]) -> Any:
    """Pick from each table such as `{ en = "Hello", de = "Hallo" }`.

    Parameters
    ----------
    known
        The study's languages. A table with one of these among its keys holds translations.
    done
        Is told, for the key of each such table, whether it had this language.
    """
    if isinstance(value, list):
        return [in_language(inner, language, known, f"{key}.{at}", done) for at, inner in enumerate(value, 1)]
    if not isinstance(value, Mapping):
        return value
    if value.keys() & set(known) and all(re.fullmatch("[a-z]{2,3}", name) for name in value):
        done[key] = language in value
        return value.get(language, next(iter(value.values())))
    return {name: in_language(inner, language, known, f"{key}.{name}", done) for name, inner in value.items()}


def plain_texts(values: Any, key: str, covered: Collection[str]) -> list[str]:
    """The keys of participants' texts that are not under any of the `covered` keys."""
    return [
        name
        for name, text in leaves(values, key)
        if READ_BY_PARTICIPANTS & set(name.split(".")[1:] if name.startswith("steps.") else name.split("."))
        and has_words(text)
        and not any(f"{name}.".startswith(f"{other}.") for other in covered)
    ]


def fill(value: Any, fields: Mapping[str, object]) -> Any:
    """Fill in these {fields}, and leave the others to the task."""

    def field(match: re.Match[str]) -> str:
        return re.sub("[{}]", r"\g<0>\g<0>", str(fields[match[1]])) if match[1] in fields else match[0]

    return rewrite(value, lambda text: re.sub(r"\{\{|\}\}|\{(\w+)\}", field, text))


def check_currency(currency: str) -> None:
    from babel.numbers import is_currency

    if not is_currency(currency):
        raise ValueError(f"currency: {currency!r} is no currency's code, as EUR, USD and CNY are")


def in_currency(text: Any, currency: str, language: str) -> Any:
    """Put the study's sign in place of the one beside an amount, as in £{self_money}."""
    from babel import Locale, localedata
    from babel.numbers import get_currency_symbol

    locale = Locale(language if localedata.exists(language) else "en")
    sign, after = get_currency_symbol(currency, locale), locale.currency_formats["standard"].suffix[0]

    def amount(match: re.Match[str]) -> str:
        return f"{match[1]} {sign}" if after else f"{sign}{match[1]}"

    return rewrite(text, lambda phrase: re.sub(r"[£$](\{\w+\})", amount, phrase))


def as_money(amount: Decimal, currency: str) -> Decimal:
    """Rounded to the currency's smallest unit."""
    from babel.numbers import get_currency_precision

    return amount.quantize(Decimal(10) ** -get_currency_precision(currency), ROUND_HALF_UP)
