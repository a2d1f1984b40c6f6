"""A class of job: a ClassAd expression that the site writes about the job, and a slot evaluates.

It is read here, and not by HTCondor's bindings, which are slow to load and need not be installed.
"""

import re
from collections.abc import Mapping
from typing import NoReturn

from nodecheck.model.text import did_you_mean

REFUSED_AS = "NodeCheckRefusedAs"
_TOKEN = (
    r'"(?:[^"\\]|\\.)*"|[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*'
    r"|=\?=|=!=|\?:|[=!<>]=|&&|\|\||\S"
)
_COMPARISONS = {"==", "!=", "=?=", "=!=", "is", "isnt", "<", "<=", ">", ">="}
_OPERATORS = _COMPARISONS | {"||", "&&", "+", "-", "*", "/", "%", "?:", "|", "&", "^"}
_LITERALS = ("true", "false", "undefined", "error")
# Those that depend on their arguments alone. A name that HTCondor lacks would match no job.
_FUNCTIONS = """
    allcompare anycompare avg bool ceiling floor identicalmember ifthenelse int isboolean isclassad
    iserror isinteger islist isreal isstring isundefined join max member min pow quantize real
    regexp regexpmember regexps replace replaceall round size split splitslotname splitusername
    strcat strcmp stricmp string stringlist_regexpmember stringlistavg stringlistimember
    stringlistisubsetmatch stringlistmax stringlistmember stringlistmin stringlistsintersect
    stringlistsize stringlistsubsetmatch stringlistsum substr sum time tolower toupper usermap
    versioncmp versioneq versionge versiongt versionle versionlt
"""


def on_the_job(expression: str) -> str:
    """With each attribute as the job's, whatever the slot has. Raises ValueError with the cause."""
    reader = _Reader(re.findall(_TOKEN, expression, re.ASCII))
    try:
        text = reader.expression()
    except RecursionError:
        raise ValueError("the expression is nested too deeply") from None
    reader.expect("")
    return text


def refusal(classes: Mapping[str, str]) -> str:
    """Gives the names of those that the job is in. Undefined, or an error, counts as not."""
    tests = (
        f'ifThenElse(ifThenElse({test}, true, false) =?= true, "{name},", "")'
        for name, test in classes.items()
    )
    return f"strcat({', '.join(tests)})"


class _Reader:
    """Precedence changes nothing that is written, so only the order of the tokens is checked."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = ["", *reversed(tokens)]

    def take(self, *choices: str) -> str:
        return self.tokens.pop() if self.tokens[-1].lower() in choices else ""

    def expect(self, token: str) -> str:
        if self.tokens[-1] != token:
            self.refuse(f"expected {token or 'an operator'}")
        return self.take(token) if token else ""

    def refuse(self, cause: str) -> NoReturn:
        found = self.tokens[-1]
        hints = {"=": "; to compare, write ==", "'": "; a string takes double quotes"}
        place = f"at {found!a}{hints.get(found, '')}" if found else "at the end"
        raise ValueError(f"not a ClassAd expression: {cause} {place}")

    def expression(self) -> str:
        parts = [self.operand()]
        while operator := self.take(*_OPERATORS, "?"):
            if operator == "?":
                operator = f"? {self.expression()} {self.expect(':')}"
            parts += [operator, self.operand()]
        return " ".join(parts)

    def operand(self) -> str:
        if sign := self.take("!", "-", "+"):
            return sign + self.operand()
        text = self.atom()
        while self.take("["):
            text += f"[{self.expression()}{self.expect(']')}"
        return text

    def atom(self) -> str:
        if self.take("("):
            return f"({self.expression()}{self.expect(')')}"
        if self.take("{"):
            return "{" + self.items("}")
        if not re.match(r'(?a)\w|".', token := self.tokens[-1]) or token.lower() in _OPERATORS:
            self.refuse("expected a value")
        self.tokens.pop()
        if not re.match(r"[A-Za-z_]", token) or token.lower() in _LITERALS:
            return token
        if not self.take("("):
            return "TARGET." + re.sub(r"(?i)^(my|target)\.", "", token)
        if token.lower() not in _FUNCTIONS.split():
            hint = did_you_mean(token, _FUNCTIONS.split())
            raise ValueError(f"{token} is not a function that a class can use{hint}")
        return f"{token}({self.items(')')}"

    def items(self, end: str) -> str:
        items = [] if self.tokens[-1] == end else [self.expression()]
        while self.take(","):
            items.append(self.expression())
        return ", ".join(items) + self.expect(end)
