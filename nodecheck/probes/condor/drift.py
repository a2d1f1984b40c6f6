"""What the running startd believes, when the files have changed since it read them."""

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, NoAnswer, NoFact, NotApplicable, Unavailable
from nodecheck.model.probe import AlreadyKnown, Target, probe
from nodecheck.model.record import Record, replace
from nodecheck.model.request import Request
from nodecheck.probes.condor.config import read_config
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.condor.startd_config import startd_config


class Drift(Record):
    running: dict[str, str]  # the startd's value of each knob that the files now give otherwise


def _if_files_are_newer(config: Config, daemons: Daemons, slots: Attempt[Slots]) -> Target:
    if not daemons.startd or daemons.startd.frozen or not daemons.startd_configured:
        raise NotApplicable("no startd is there to compare with")
    if not config.changed_since(daemons.startd_configured):
        raise AlreadyKnown(Drift({}))
    if config.unread is not None:
        raise AlreadyKnown(Drift(config.unread))
    if isinstance(slots, NoAnswer):  # a startd that refused, or was silent, will be so again
        raise NoFact(slots)
    return Target()


@probe(plan=_if_files_are_newer)
def compare_with_startd(request: Request, config: Config, daemons: Daemons) -> Drift:
    """the startd"""
    if not (word := startd_config(config, daemons.contact)):
        raise Unavailable("the startd does not tell its configuration")
    return Drift(read_config(replace(request, startd_config=word)).unread or {})
