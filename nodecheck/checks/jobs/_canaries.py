"""The latest word on each route: of this run's canary, else of the last one."""

from collections.abc import Iterator

from nodecheck.actions.canary.send import SentCanary
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered
from nodecheck.model.record import replace
from nodecheck.probes.canary.plan import CanaryPlans, Plan


def latest(plans: Attempt[CanaryPlans], sent: Attempt[Each[SentCanary]]) -> Iterator[Plan]:
    """A route whose canary was due and gave no answer is left out."""
    for key, plan in {}.items() if isinstance(plans, NoAnswer) else plans.plans.items():
        if canary := answered(sent).get(key):
            yield replace(plan, state=canary.state)
        elif not plan.is_due:
            yield plan
