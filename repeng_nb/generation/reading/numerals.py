"""The ways in which a number is written, and one spelling for them all."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

DIGITS = r"[-−]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|[-−]?\.\d+"
NUMBER = rf"(?<![\w.])(?<!\d,)(?!-?0,\d)(?:{DIGITS})(?!\w|[.,]\d)"
# Not k, m, b or x: "3m" may be three million, and "2x" is no number.
UNIT = (
    r"(?:[kcm]m|[km]?g|m?l|lbs?|oz|ft|mi|mph|kph|h|hrs?|mins?|secs?|"
    r"(?:hour|minute|second|day|week|month|year|dollar|euro|pound|cent|met(?:er|re))s?|feet|foot|inch(?:es)?)"
)

_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_RESPELLINGS = (
    (r"[−－]|(?<![\w ])–|(?<= )–(?=[$€£¥₹]?\d)", "-"),
    (r"(?:\b(?:US|[AC]))?[$€£¥₹](?: (?=\d))?|\b(?:USD|EUR|GBP|Rs\.?) ?(?=\d)", ""),
    (r"(?i)\bnegative (?=\.?\d)", "-"),
    (r"(?i)(^ ?|\bis |[=:] ?)minus (?=\.?\d)", r"\1-"),
    (r"(^ ?|\bis |[=:] ?)\+(?=\d)", r"\1"),
    (r"(?<=\d)['’\u00a0\u2009\u202f](?=\d{3}(?!\d))", ","),
    (r"[\u00a0\u2009\u202f]", " "),
    (r"\\[dt]?frac(?:\{(-?\d+)\}\{(\d+)\}|(\d)(\d))", r" \1\3/\2\4"),
    (r"(?<![\d ] )(?<!\d)- (?=\d+/\d)", "-"),
    (r"(?<=\d) +(?:and )?(?=\d/\d)", " "),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d) ?(?:°|degrees) ?(?:[CF]\b|Celsius|Fahrenheit)?(?<! )", " degrees"),
    (rf"(?i)(?<=\d)(?={UNIT}(?:\b|[²³]))", " "),
    (rf"( (?:m|in|{UNIT}))(?:\^\{{?[23]\}}?|[²³])", r"\1"),
)


def plain(digits: str) -> str:
    """Give a match of `DIGITS` its one spelling, without commas or trailing decimal zeros."""
    text = f"{Decimal(digits.replace(',', '').replace('−', '-')):zf}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def numbers_in(text: str) -> set[str]:
    return {plain(number) for number in re.findall(NUMBER, text)}


def in_digits(text: str, question: str = "") -> str:
    """Rewrite "-$8", "2 1/2" and "3 million" as -8, 2.5 and 3000000, and set units apart from their numbers."""
    text = re.sub(
        r"[¼-¾⅐-⅞]", lambda sign: " " + unicodedata.normalize("NFKC", sign[0]).replace("⁄", "/"), text
    )
    for pattern, respelled in _RESPELLINGS:
        text = re.sub(pattern, respelled, text)
    text = re.sub(
        r"(?<![\w.,/^])(?:(\d{1,9}) )?(\d{1,9})/([1-9]\d{0,8})(?![\w/^]|[.,]\d)",
        lambda found: _as_decimal(found, question),
        text,
    )
    return re.sub(rf"(?i)({NUMBER})((?: (?:{'|'.join(_SCALES)})\b)+)", _scaled, text)


def _as_decimal(found: re.Match[str], question: str) -> str:
    """Write a simple fraction as a decimal, but not 84/2 or one in the question: that would do the model's task."""
    whole, above, below = (int(part or 0) for part in found.groups())
    is_simple = below > 1 and Fraction(above, below).denominator == below and not (whole and above > below)
    if not is_simple or 10**12 % below or f"{above}/{below}" in question:
        return found[0]
    return f"{whole + Decimal(above) / below:f}"


def _scaled(found: re.Match[str]) -> str:
    value = Decimal(plain(found[1]))
    for word in found[2].lower().split():
        value *= _SCALES[word]
    return plain(f"{value:f}")
