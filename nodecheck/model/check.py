"""How a check is declared."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Optional, Union

from nodecheck.model.closure import Release, UntilItPasses
from nodecheck.model.facts import Facts
from nodecheck.model.finding import Basis, ById, Finding
from nodecheck.model.kinds import NOTHING, Blocks
from nodecheck.model.probe import Function, facts_behind, facts_for
from nodecheck.model.record import Record, replace
from nodecheck.model.report import AREAS, area_of

Findings = Iterator[Finding]
Reviser = Callable[[ById, Facts], ById]


class Check(Record):
    """Declares a rule: a pure function from facts to a finding.

    Its annotated parameters say which facts it needs. Keyword-only parameters are thresholds,
    which settings can change. Its docstring is what `list`, `explain` and the manual show.

    It returns one finding, or yields several, of which the worst is reported. A rule with the id
    `area.*` stands for many checks and returns their findings by name.
    """

    id: str
    codes: Mapping[str, str]  # each way that it can fail, with its remedy in general
    blocks: Blocks = NOTHING  # the jobs that a failure keeps away, unless the finding says
    behind: tuple[str, ...] = ()  # checks whose failure explains any problem that this one finds
    needs_root: bool = False  # only root sees it all, so the hook prefers the agent's finding
    basis: Basis = Basis.INDIRECT  # how it knows, unless the finding says
    release: Release = UntilItPasses()  # how its closures end
    may_be_slow: bool = False  # its subject is often just busy, so the hook never fails a timeout
    revises: Optional[Reviser] = None  # gives the findings that it changes, even if it is off
    rule: Callable[..., Union[Finding, Findings, dict[str, list[Finding]]]] = lambda: iter(())

    def __call__(self, rule: Function) -> Function:
        if self.area not in AREAS:
            raise ValueError(f"the id {self.id} does not start with one of {', '.join(AREAS)}")
        if other := CHECKS.get(self.id):
            raise ValueError(f"{self.id} is already declared in {other.rule.__module__}")
        CHECKS[self.id] = replace(self, rule=rule)
        return rule

    @property
    def needs(self) -> frozenset[type]:
        return facts_for(self.rule)

    @property
    def area(self) -> str:
        return area_of(self.id)

    @property
    def thresholds(self) -> dict[str, Any]:
        return self.rule.__kwdefaults__ or {}

    @property
    def title(self) -> str:
        return (self.rule.__doc__ or "").partition("\n")[0]

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(text.split()) for text in (self.rule.__doc__ or "").split("\n\n")[1:]]

    def rests_on(self, fact: type) -> bool:
        return any(fact in facts_behind(need) for need in self.needs)


CHECKS: dict[str, Check] = {}
check = Check  # as a decorator
