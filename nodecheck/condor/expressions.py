"""ClassAd expressions. The real evaluator is slow to load, so literals are read without it."""

import math
import re
from collections.abc import Iterator

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|&&|\|\||=\?=|[()?]')
_BOOLEANS = {"true": True, "false": False}


def evaluate(expression: str) -> object:
    """A boolean, a number or a string; None if it is undefined or no expression."""
    text = expression.strip()
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", text):
        return float(text)
    if not text:
        return None

    import classad2

    try:
        value = classad2.ExprTree(text).eval()
    except Exception:
        return None
    if type(value) is float and not math.isfinite(value):
        return None
    return value if type(value) in (bool, int, float, str) else None


def is_expression(text: str) -> bool:
    try:
        import classad2

        classad2.ExprTree(text)
    except ImportError:
        return True  # the program that is given it will say
    except Exception:
        return False
    return True


def conjuncts(expression: str) -> list[str]:
    """The terms that must all be true for `expression` to be, without their parentheses."""
    terms, pending = [], [expression]
    while pending:
        text = pending.pop().strip()
        outer = list(_outermost(text))
        words = [token[0] for token in outer]
        if words == ["(", ")"] and (outer[0].start(), outer[1].end()) == (0, len(text)):
            pending.append(text[1:-1])
        elif "&&" in words and "||" not in words and "?" not in words:
            cuts = [token.start() for token in outer if token[0] == "&&"]
            starts = [0, *(cut + 2 for cut in cuts)]
            pending += reversed([text[a:b] for a, b in zip(starts, [*cuts, len(text)])])
        else:
            terms.append(text)
    return terms


def _outermost(text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] == ")"
        if depth == 0:
            yield token
        depth += token[0] == "("


def mentions(expression: str, attribute: str) -> bool:
    code = re.sub(r'"(?:[^"\\]|\\.)*"', '""', expression)
    return bool(re.search(rf"(?i)(?<!target\.)\b{attribute}\b", code))
