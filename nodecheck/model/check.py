"""How a check is declared."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Optional, Union

from nodecheck.model.closure import Release, UntilItPasses
from nodecheck.model.facts import Facts
from nodecheck.model.finding import Basis, Finding
from nodecheck.model.kinds import NOTHING, Blocks
from nodecheck.model.probe import Function, facts_behind, facts_for
from nodecheck.model.record import Record
from nodecheck.model.report import AREAS, area_of

Findings = Iterator[Finding]
Reviser = Callable[[dict[str, Finding], Facts], dict[str, Finding]]
_UNTIL_IT_PASSES = UntilItPasses()


class Check(Record):
    id: str
    rule: Callable[..., Union[Finding, Findings, dict[str, list[Finding]]]]
    needs: frozenset[type]
    codes: Mapping[str, str]
    blocks: Blocks
    behind: tuple[str, ...]
    needs_root: bool
    basis: Basis = Basis.INDIRECT
    release: Release = _UNTIL_IT_PASSES
    may_be_slow: bool = False
    revises: Optional[Reviser] = None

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


def check(
    check_id: str,
    codes: Mapping[str, str],
    *,
    blocks: Blocks = NOTHING,
    behind: tuple[str, ...] = (),
    needs_root: bool = False,
    basis: Basis = Basis.INDIRECT,
    release: Release = _UNTIL_IT_PASSES,
    may_be_slow: bool = False,
    revises: Optional[Reviser] = None,
) -> Callable[[Function], Function]:
    """Declare a rule: a pure function from facts to a finding.

    Its annotated parameters say which facts it needs. Keyword-only parameters are thresholds,
    which settings can change. Its docstring is what `list`, `explain` and the manual show.

    It returns one finding, or yields several, of which the worst is reported. A rule with the id
    `area.*` stands for many checks and returns their findings by name.

    codes: each way that it can fail, with its remedy in general, for `explain`.
    blocks: the jobs that a failure keeps away, unless the finding says otherwise.
    behind: checks whose failure explains any problem that this one finds.
    needs_root: only root sees all that it looks at, so the hook prefers the agent's finding.
    basis: how it knows, unless the finding says otherwise.
    release: how its closures end.
    may_be_slow: its subject is often just busy, so no number of timeouts fails it in the hook.
    revises: given all the findings, gives those that it changes. It runs even if the check is off.
    """

    def register(rule: Function) -> Function:
        if area_of(check_id) not in AREAS:
            raise ValueError(f"the id {check_id} does not start with one of {', '.join(AREAS)}")
        if check_id in CHECKS:
            raise ValueError(
                f"{check_id} is already declared in {CHECKS[check_id].rule.__module__}"
            )
        CHECKS[check_id] = Check(
            check_id,
            rule,
            facts_for(rule),
            codes,
            blocks,
            behind,
            needs_root,
            basis,
            release,
            may_be_slow,
            revises,
        )
        return rule

    return register
