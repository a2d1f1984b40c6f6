"""`nodecheck diff`: what a job finds different on a suspect. These are its conclusions. No I/O."""

from collections.abc import Sequence

from nodecheck.model.finding import Status
from nodecheck.model.record import Record, replace
from nodecheck.pool.cause import Answer
from nodecheck.pool.diff.differences import differences_of
from nodecheck.pool.diff.mentions import Testimony
from nodecheck.pool.diff.ranking import Lead, ranked
from nodecheck.pool.diff.view import NodeView, view_of
from nodecheck.pool.trial import Visit, has_reached_a_node, why_it_did_not_run


class Diff(Record):
    bad: str
    good: list[str]  # whose probes ran
    leads: list[Lead]
    stopped: dict[str, Answer]  # by host: why its probe did not run to its end
    stops_the_probe: bool = False  # the suspect does, and a good node does not
    is_in_a_container: bool = False
    notes: Sequence[str] = ()

    @property
    def has_found_something(self) -> bool:
        return self.stops_the_probe or bool(self.leads)

    @property
    def status(self) -> Status:
        if self.stops_the_probe or any(lead.mention for lead in self.leads):
            return Status.FAIL
        return Status.WARN if self.leads else Status.UNKNOWN if self.stopped else Status.OK


def conclude(visits: Sequence[Visit], lines: Sequence[Testimony]) -> Diff:
    """The first visit is the suspect's."""
    bad, *others = views = [view_of(one) for one in visits]
    stopped = {
        visit.host: _why_unfinished(visit, view)
        for visit, view in zip(visits, views)
        if not view.has_ended
    }
    good = [one for one in others if one.has_ended]
    leads = ranked(differences_of(bad, good), lines) if good and bad.has_begun else []
    is_stopped = not bad.has_ended and stopped[bad.host].status is Status.FAIL
    stops_the_probe = is_stopped and bool(good) and has_reached_a_node(visits[0].log)
    notes = (
        [f"No node could list its {topic}s" for topic in _unlisted([bad, *good])] if good else []
    )
    return Diff(bad.host, [one.host for one in good], leads, stopped, stops_the_probe, notes=notes)


def _why_unfinished(visit: Visit, view: NodeView) -> Answer:
    if not view.has_begun:
        return why_it_did_not_run(visit)
    # Its output is no message, and may hold secrets.
    return why_it_did_not_run(replace(visit, output=""), has_begun=True)


def _unlisted(views: Sequence[NodeView]) -> list[str]:
    return [name for name in views[-1].of("list") if not any(s.has_listed(name) for s in views)]
