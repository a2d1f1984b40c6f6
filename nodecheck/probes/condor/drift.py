"""What the running startd believes, when the files have changed since it read them."""

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NotApplicable, Unavailable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.probes.condor.config import ask_startd
from nodecheck.probes.condor.processes import Daemons


class Drift(Record):
    running: dict[str, str]  # the startd's value of each knob that the files now give otherwise


def _if_files_are_newer(config: Config, daemons: Daemons) -> list[Target]:
    if not daemons.startd or daemons.startd.frozen or not daemons.startd_configured:
        raise NotApplicable("no startd is there to compare with")
    return [Target("startd")] if config.changed_since(daemons.startd_configured) else []


@probe(plan=_if_files_are_newer, deadline=6.5, stretches=False)
def compare_with_startd(config: Config, daemons: Daemons) -> Drift:
    """the startd"""
    if not (running := ask_startd(config, daemons.startd_address)):
        raise Unavailable("the startd does not tell its configuration")
    set_in_files = (one.sources.items() for one in (config, running))
    names = {name for sources in set_in_files for name, place in sources if place.startswith("/")}
    # The startd keeps secrets to itself, and answers for STARTD.X when asked for X.
    told = (name for name in sorted(names) if "." not in name and not name.startswith("SEC_"))
    return Drift(
        {n: running.text(n) for n in told if running.text(n).split() != config.text(n).split()}
    )
