"""How a probe is declared, and what stands in for a fact that it could not get."""

from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, Optional, TypeVar, Union, cast, get_args, get_origin


class Why(Enum):
    NOT_APPLICABLE = "not applicable"
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    CRASH = "crash"


class NoAnswer(NamedTuple):
    why: Why
    reason: str
    behind: tuple[str, ...] = ()  # checks whose failure would explain it

    def passed_on(self) -> "NoAnswer":
        """The same gap for a probe that never ran: its own subject did not hang or crash."""
        return self if self.why is Why.NOT_APPLICABLE else self._replace(why=Why.UNAVAILABLE)


class NoFact(Exception):
    def __init__(self, answer: NoAnswer) -> None:
        super().__init__(answer.reason)
        self.answer = answer


class NotApplicable(NoFact):
    """Raised by a probe with nothing to look at. Its checks are skipped."""

    def __init__(self, reason: str) -> None:
        super().__init__(NoAnswer(Why.NOT_APPLICABLE, reason))


class Unavailable(NoFact):
    """Raised by a probe that should look and cannot. Its checks are unknown."""

    def __init__(self, reason: str, *behind: str) -> None:
        super().__init__(NoAnswer(Why.UNAVAILABLE, reason, behind))


Fact = TypeVar("Fact")
# A parameter annotated `X` needs that fact. One annotated `Attempt[X]` is also given its absence,
# and `Each[X]` has one attempt for each target of the probe, by key.
Attempt = Union[Fact, NoAnswer]
Each = dict[str, Attempt[Fact]]

Facts = dict[type, Any]


def known(attempt: Attempt[Fact], otherwise: Fact) -> Fact:
    return otherwise if isinstance(attempt, NoAnswer) else attempt


def answered(attempts: Attempt[Each[Fact]]) -> dict[str, Fact]:
    found = () if isinstance(attempts, NoAnswer) else attempts.items()
    return {key: fact for key, fact in found if not isinstance(fact, NoAnswer)}


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: tuple[int, ...] = ()


class Target(NamedTuple):
    """One run of a probe: on what, and as whom."""

    key: str = ""
    account: Optional[Account] = None  # None: whoever runs nodecheck
    environment: Optional[dict[str, str]] = None  # None: that of nodecheck
    deadline: Optional[float] = None  # None: the probe's own

    @property
    def identity(self) -> object:
        return self.account, self.environment


class Need(NamedTuple):
    fact: type
    optional: bool


@cache
def needs_of(function: Callable[..., object]) -> dict[str, Need]:
    """The facts that a function asks for, by its annotated positional parameters."""
    code = function.__code__
    needs = {}
    for name in code.co_varnames[: code.co_argcount]:
        hint: object = function.__annotations__[name]
        optional = get_origin(hint) is Union
        while arguments := get_args(hint):
            hint = arguments[1] if get_origin(hint) is dict else arguments[0]
        needs[name] = Need(cast(type, hint), optional)
    return needs


def fact_of(read: Callable[..., object]) -> type:
    return cast(type, read.__annotations__["return"])


def arguments_for(function: Callable[..., object], facts: Mapping[type, Any]) -> dict[str, Any]:
    """Raises NoFact with the first needed fact that is missing."""
    arguments = {}
    for name, need in needs_of(function).items():
        if need.fact is not Target:
            arguments[name] = facts[need.fact]
            if isinstance(arguments[name], NoAnswer) and not need.optional:
                raise NoFact(arguments[name])
    return arguments


Planner = Callable[..., Union[Target, list[Target]]]


def _once() -> Target:
    return Target()


class Probe(NamedTuple):
    read: Callable[..., Any]
    plan: Planner
    deadline: float
    stretches: bool
    imports: tuple[str, ...]
    loads_drivers: bool
    behind: tuple[str, ...]
    quick: bool

    @property
    def fact(self) -> type:
        return fact_of(self.read)

    @property
    def needs(self) -> set[type]:
        needs = (*needs_of(self.plan).values(), *needs_of(self.read).values())
        return {need.fact for need in needs} - {Target}


class Task(NamedTuple):
    probe: Probe
    target: Target
    arguments: dict[str, Any]
    seconds: float = 0
    may_share: bool = False  # a child, with other tasks of the same identity

    @property
    def name(self) -> str:
        return f"{self.probe.fact.__name__}:{self.target.key}"

    @property
    def subject(self) -> str:
        """What is being looked at, to complete "no answer from ..."."""
        title = (self.probe.read.__doc__ or self.probe.read.__name__).partition("\n")[0]
        return title.format(self.target.key)


PROBES: dict[type, Probe] = {}
Function = TypeVar("Function", bound=Callable[..., Any])


def probe(
    *,
    deadline: float = 8,
    stretches: bool = True,
    plan: Planner = _once,
    imports: tuple[str, ...] = (),
    loads_drivers: bool = False,
    behind: tuple[str, ...] = (),
    quick: bool = False,
) -> Callable[[Function], Function]:
    """Declare the function that returns one type of fact. It runs in a child.

    The first line of its docstring names its subject, with `{}` for the target's key.

    deadline: seconds, in a run of 20; if it `stretches`, a longer run allows more in proportion.
    plan: takes facts, does no I/O, and returns one Target or a list of them.
    imports: loaded before the account changes, which may leave Python's own files unreadable.
    loads_drivers: the dynamic linker, too, must see the target's environment and not ours.
    behind: checks whose failure would explain its giving no answer.
    quick: it usually takes a millisecond and leaves its process as it was, so it can share one.
    """

    def register(read: Function) -> Function:
        declared = Probe(read, plan, deadline, stretches, imports, loads_drivers, behind, quick)
        PROBES[declared.fact] = declared
        return read

    return register
