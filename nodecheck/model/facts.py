"""Facts, what stands in for one that could not be had, and their form as plain data."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, Optional, TypeVar, Union

from nodecheck.model import wire
from nodecheck.model.record import Record, replace


class Why(Enum):
    """The value is the code of the finding that follows."""

    NOT_APPLICABLE = ""
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    CRASH = "crash"


class NoAnswer(Record):
    why: Why
    reason: str
    needs_root: bool = False  # it would apply, if this account could look
    origin: str = ""  # the name of the first fact that went missing
    was_refused: bool = False  # by a daemon, which is therefore alive

    @property
    def is_a_gap(self) -> bool:
        """Whether there was something to see."""
        return self.why is not Why.NOT_APPLICABLE or self.needs_root or self.was_refused

    def passed_on(self) -> "NoAnswer":
        """The same gap for a probe that never ran: its own subject did not hang or crash."""
        return self if self.why is Why.NOT_APPLICABLE else replace(self, why=Why.UNAVAILABLE)


class NoFact(Exception):
    def __init__(self, answer: NoAnswer) -> None:
        super().__init__(answer.reason)
        self.answer = answer


class NotApplicable(NoFact):
    """Raised by a probe with nothing to look at. Its checks are skipped."""

    def __init__(self, reason: str) -> None:
        super().__init__(NoAnswer(Why.NOT_APPLICABLE, reason))


class NeedsRoot(NoFact):
    """Raised by a probe that may not look. Its checks are skipped, or left to the agent."""

    def __init__(self, reason: str) -> None:
        super().__init__(NoAnswer(Why.NOT_APPLICABLE, reason, needs_root=True))


class Refused(NoFact):
    """Raised by a probe that a daemon turned away. Its checks are skipped, or left to the agent."""

    def __init__(self, reason: str, needs_root: bool) -> None:
        words = f"needs root: {reason}" if needs_root else reason
        super().__init__(NoAnswer(Why.NOT_APPLICABLE, words, needs_root, was_refused=True))


class Unavailable(NoFact):
    """Raised by a probe that should look and cannot. Its checks are unknown."""

    def __init__(self, reason: str) -> None:
        super().__init__(NoAnswer(Why.UNAVAILABLE, reason))


class RunContext(Record):
    """Where and when the other facts were gathered."""

    host: str
    time: int
    startd: str = ""  # the process id of the one that ran the hook
    interruption: str = ""  # why the run was cut short, and so has no other facts to judge
    uptime: float = 0  # by a clock that nobody sets
    instance: str = ""  # tells a second startd, or a glidein's, from the node's own


class Done(Record):
    """The base of what an action gives that has nothing more to tell."""


Fact = TypeVar("Fact")
# A parameter annotated `X` needs that fact. One annotated `Attempt[X]` is also given its absence,
# and `Each[X]` has one attempt for each target of the probe, by key.
Attempt = Union[Fact, NoAnswer]
Each = dict[str, Attempt[Fact]]

Facts = dict[type, Any]
_NAMES_IN_SNAPSHOTS = {
    "AgentStatus": "AgentsTraces",
    "History": "Chronicle",
    "OfflineGpus": "Withdrawals",
    "RunContext": "Occasion",
}


def known(attempt: Attempt[Fact], otherwise: Fact) -> Fact:
    return otherwise if isinstance(attempt, NoAnswer) else attempt


def fact_in(facts: Facts, otherwise: Fact) -> Fact:
    """The fact of that type, if it was asked for and had."""
    return known(facts.get(type(otherwise), otherwise), otherwise)


def answered(attempts: Attempt[Each[Fact]]) -> dict[str, Fact]:
    found = () if isinstance(attempts, NoAnswer) else attempts.items()
    return {key: fact for key, fact in found if not isinstance(fact, NoAnswer)}


class Packed(Record, omit_defaults=True):
    """A fact, its absence, or one of those for each target, in a form that JSON can hold."""

    fact: Any = None
    gap: Optional[NoAnswer] = None
    each: "Optional[dict[str, Packed]]" = None

    @classmethod
    def of(cls, attempt: object) -> "Packed":
        if isinstance(attempt, dict):
            return cls(each={key: cls.of(one) for key, one in attempt.items()})
        return cls(gap=attempt) if isinstance(attempt, NoAnswer) else cls(attempt)

    def unpacked(self, kind: type) -> Any:
        """Raises ValueError if it holds a fact of another kind."""
        if self.each is not None:
            return {key: one.unpacked(kind) for key, one in self.each.items()}
        return self.gap or wire.convert(kind, self.fact)


def pack(facts: Facts) -> dict[str, Packed]:
    return {_stored_name(kind): Packed.of(attempt) for kind, attempt in facts.items()}


def unpack(packed: Mapping[str, Packed], kinds: Iterable[type]) -> Facts:
    """Those of the given kinds that are there."""
    names = {kind: _stored_name(kind) for kind in kinds}
    return {kind: packed[name].unpacked(kind) for kind, name in names.items() if name in packed}


def _stored_name(kind: type) -> str:
    return _NAMES_IN_SNAPSHOTS.get(kind.__name__, kind.__name__)
