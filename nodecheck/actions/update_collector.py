"""Has an older startd tell the collector of a new verdict.

Asked by its cron job to update the collector, it sends only its own ad, and no slot's. A healthy
node would then look closed to the negotiator for up to UPDATE_INTERVAL after each start or repair.
"""

from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config
from nodecheck.gather.scheduler import gather
from nodecheck.model.facts import Done, Facts, Unavailable
from nodecheck.model.probe import probe
from nodecheck.probes.condor.tools import run_tool
from nodecheck.system.files import memory_file
from nodecheck.system.parent import parent_startd

_SECONDS = 5


class CollectorUpdated(Done): ...


def update_collector(facts: Facts) -> None:
    config = facts.get(Config)
    is_needed = isinstance(config, Config) and config.lacks(Feature.PROMPT_UPDATES)
    if is_needed and parent_startd().address:
        gather({CollectorUpdated}, [config], _SECONDS)


@probe(deadline=_SECONDS)
def ask_startd_to_update(config: Config) -> CollectorUpdated:
    """the startd, asked to update the collector"""
    with memory_file("ad", "NodeCheckAnnounced = true\n") as ad:  # it takes no empty ad
        whom = ("-name", parent_startd().address)
        said = run_tool(config, "condor_update_machine_ad", *whom, f"/proc/self/fd/{ad}")
    if said.status:
        raise Unavailable(said.complaint)
    return CollectorUpdated()
