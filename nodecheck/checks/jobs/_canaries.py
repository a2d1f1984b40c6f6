"""The latest word on each route: of this run's canary, else of the last one."""

from collections.abc import Iterator

from nodecheck.model.facts import Attempt, Each, NoAnswer, answered
from nodecheck.model.record import replace
from nodecheck.probes.canary.plan import CanaryPlans, Plan
from nodecheck.probes.canary.send import SentCanary


def latest(plans: Attempt[CanaryPlans], sent: Attempt[Each[SentCanary]]) -> Iterator[Plan]:
    """A route whose canary was due and gave no answer is left out."""
    for key, plan in {}.items() if isinstance(plans, NoAnswer) else plans.plans.items():
        if canary := answered(sent).get(key):
            yield replace(plan, ledger=canary.ledger)
        elif not plan.is_due:
            yield plan
