"""ClassAd expressions. The real evaluator is slow to load, so literals are read without it."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Optional, cast

from nodecheck.model.facts import Unavailable
from nodecheck.model.text import one_line

_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_TOKEN = re.compile(rf"{_STRING.pattern}|&&|\|\||=\?=|[()?]")
_STRING_OR_COMMENT = re.compile(rf"({_STRING.pattern})|//.*|/\*(?s:.*?)\*/")
_OWN_NAME = re.compile(r"(?<!target\.)\b\w+")
_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]+)?")
_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
}
_BOOLEANS = {"true": True, "false": False}


Answers = dict[str, Any]
# Those of HTCondor's evaluator, while a snapshot is taken or replayed; and whether it may be asked.
_answers: list[tuple[Answers, bool]] = []


def noting_answers() -> AbstractContextManager[Answers]:
    return _using({}, may_ask=True)


def answered_from(answers: Answers) -> AbstractContextManager[Answers]:
    """Meanwhile, nothing is given to HTCondor to evaluate."""
    return _using(answers, may_ask=False)


@contextmanager
def _using(answers: Answers, may_ask: bool) -> Iterator[Answers]:
    _answers.append((answers, may_ask))
    try:
        yield answers
    finally:
        _answers.pop()


def _ask(question: str, htcondor: Callable[[], object]) -> object:
    answers, may_ask = _answers[-1] if _answers else ({}, True)
    if may_ask:
        answers[question] = htcondor()
    elif question not in answers:
        raise Unavailable(f"the snapshot does not say what {one_line(question, 60)} comes to")
    return answers[question]


def evaluate(expression: str) -> object:
    """A boolean, a number or a string; None if it is undefined or no expression."""
    text = expression.strip()
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if _NUMBER.fullmatch(text):
        return float(text)
    if not text or text.isidentifier():
        return None
    if re.fullmatch(r"[0-9.+*/() -]{1,500}", text):
        return _arithmetic(text)
    return _ask(text, lambda: _value_of(text))


def _value_of(text: str) -> Any:
    try:
        import classad2
    except ImportError:
        raise Unavailable(
            f"working out {one_line(text, 60)} needs HTCondor's Python bindings:"
            " install the package python3-condor, or with pip, htcondor"
        ) from None
    try:
        value = classad2.ExprTree(text).eval()
    except Exception:
        return None
    if type(value) is float and not math.isfinite(value):
        return None
    return value if type(value) in (bool, int, float, str) else None


def _arithmetic(text: str) -> Optional[float]:
    """Such as `16000 * 0.9`, which is most of what sites compute."""
    import ast

    def value_of(node: ast.expr) -> float:
        if isinstance(node, ast.UnaryOp):
            operand = value_of(node.operand)
            return -operand if isinstance(node.op, ast.USub) else operand
        if not isinstance(node, ast.BinOp):
            return cast(float, ast.literal_eval(node)) + 0
        left, right = value_of(node.left), value_of(node.right)
        result = _OPERATORS[type(node.op).__name__](left, right)
        return int(result) if type(left) is type(right) is int else result

    with suppress(SyntaxError, ValueError, TypeError, KeyError, ArithmeticError):
        return value_of(ast.parse(text, mode="eval").body)
    return None


def is_expression(text: str) -> bool:
    return bool(_ask(f"is an expression: {text}", lambda: _parses(text)))


def _parses(text: str) -> bool:
    try:
        import classad2

        classad2.ExprTree(_STRING.sub('""', text))  # a knob's strings have other escapes
    except ImportError:
        return True  # the program that is given it will say
    except Exception:
        return False
    return True


def conjuncts(expression: str) -> list[str]:
    """The terms that must all be true for `expression` to be, without their parentheses."""
    terms, pending = [], [without_comments(expression)]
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
        if token[0] == ")":
            depth -= 1
        if depth == 0:
            yield token
        if token[0] == "(":
            depth += 1


def without_comments(expression: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", expression)


def names_in(expression: str) -> set[str]:
    """In lower case, without those of the job."""
    code = _STRING.sub('""', without_comments(expression).lower())
    return set(_OWN_NAME.findall(code))


def mentions(expression: str, attribute: str) -> bool:
    return any(re.fullmatch(attribute, name, re.IGNORECASE) for name in names_in(expression))
