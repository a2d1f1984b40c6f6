"""How a check is declared."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Union

from nodecheck.engine.probe import Function, NoAnswer, Why, needs_of
from nodecheck.report import NOTHING, Blocks, Finding, area_of, hung, skip, unknown

Findings = Iterator[Finding]


class Check(NamedTuple):
    id: str
    rule: Callable[..., Union[Finding, Findings, dict[str, Finding]]]
    blocks: Blocks
    behind: tuple[str, ...]
    needs_root: bool

    @property
    def area(self) -> str:
        return area_of(self.id)

    @property
    def needs(self) -> set[type]:
        return {need.fact for need in needs_of(self.rule).values()}

    @property
    def thresholds(self) -> dict[str, Any]:
        return self.rule.__kwdefaults__ or {}

    @property
    def title(self) -> str:
        return (self.rule.__doc__ or "").partition("\n")[0]

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(text.split()) for text in (self.rule.__doc__ or "").split("\n\n")[1:]]


CHECKS: dict[str, Check] = {}


def check(
    check_id: str,
    *,
    blocks: Blocks = NOTHING,
    behind: tuple[str, ...] = (),
    needs_root: bool = False,
) -> Callable[[Function], Function]:
    """Declare a rule: a pure function from facts to a finding.

    Its annotated parameters say which facts it needs. Keyword-only parameters are thresholds,
    which settings can change. Its docstring is what `list`, `explain` and the manual show.

    It returns one finding, or yields several, of which the worst is reported. A rule with the id
    `area.*` stands for many checks and returns their findings by name.

    blocks: the jobs that a failure keeps away, unless the finding says otherwise.
    behind: checks whose failure explains any problem that this one finds.
    needs_root: only root sees all that it looks at, so the hook prefers the agent's finding.
    """

    def register(rule: Function) -> Function:
        CHECKS[check_id] = Check(check_id, rule, blocks, behind, needs_root)
        return rule

    return register


def unanswered(gap: NoAnswer, remedy_if_hung: str = "") -> Finding:
    """The finding for a missing fact. With a remedy, silence is itself the fault."""
    if gap.why is Why.NOT_APPLICABLE:
        return skip(gap.reason)
    if gap.why is Why.TIMEOUT and remedy_if_hung:
        return hung(gap.reason, remedy_if_hung)
    return unknown(gap.reason).explained_by(*gap.behind)
