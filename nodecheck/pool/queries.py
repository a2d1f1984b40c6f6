"""Asks the collector and the schedd. Call these only inside a probe: they can hang."""

from collections.abc import Sequence

from nodecheck.condor.ads import Ad, parse_ads
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Unavailable
from nodecheck.model.record import Record
from nodecheck.probes.condor.tools import gist, run_tool
from nodecheck.system.programs import find_program

_MAX_ANSWER_BYTES = 256 * 1024 * 1024
_DAY = 86400


class Site(Record):
    """Whom to ask; empty for those of this host's configuration."""

    collector: str = ""
    schedd: str = ""


def slot_ads(site: Site, constraint: str, attributes: Sequence[str], limit: int = 0) -> list[Ad]:
    if not find_program("condor_status"):
        return _from_bindings(site, "Startd", constraint, attributes)[: limit or None]
    return _ask("condor_status", site, constraint, attributes=",".join(attributes), limit=limit)


def agent_ads(site: Site, constraint: str, attributes: Sequence[str]) -> list[Ad]:
    constraint = f'MyType == "NodeCheck" && ({constraint})'
    if not find_program("condor_status"):
        return _from_bindings(site, "Any", constraint, attributes)
    wanted = ",".join(attributes)
    return _ask("condor_status", site, constraint, subsystem="NodeCheck", attributes=wanted)


def job_ads(site: Site, constraint: str) -> list[Ad]:
    if not find_program("condor_q"):
        return _from_bindings(site, "Job", constraint, ())
    return _ask("condor_q", site, constraint, "-allusers", limit=1, name=site.schedd)


def ended_job_ads(site: Site, constraint: str) -> list[Ad]:
    if not find_program("condor_history"):
        return _from_bindings(site, "History", constraint, ())
    return _ask("condor_history", site, constraint, limit=1, name=site.schedd)


def ended_ads_of_cluster(site: Site, job: Ad, attributes: Sequence[str], limit: int) -> list[Ad]:
    """The newest. The history is read back only to the day before the job was submitted."""
    constraint = f"ClusterId == {job.number('ClusterId') or 0:.0f}"
    since = f"EnteredCurrentStatus < {(job.number('QDate') or 0) - _DAY:.0f}"
    options = {"attributes": ",".join(attributes), "since": since, "limit": limit}
    return _ask("condor_history", site, constraint, name=site.schedd, **options)


def literal(text: str) -> str:
    """`text` as a string in a constraint."""
    return '"' + text.replace("\\", "").replace('"', "") + '"'


def _ask(tool: str, site: Site, constraint: str, *flags: str, **options: object) -> list[Ad]:
    """An option with no value is left out."""
    options.update(pool=site.collector, constraint=constraint)
    words = (word for name, value in options.items() if value for word in (f"-{name}", str(value)))
    said = run_tool(Config({}), tool, *flags, *words, "-json", limit=_MAX_ANSWER_BYTES)
    if said.status != 0:
        raise Unavailable(f"{tool} failed: {gist(said)}")
    return parse_ads(said.stdout)


def _from_bindings(site: Site, kind: str, constraint: str, attributes: Sequence[str]) -> list[Ad]:
    """The second choice, since a newer wheel cannot always authenticate to older daemons."""
    import htcondor2

    try:
        collector = htcondor2.Collector(site.collector or None)
        if kind in ("Job", "History"):
            place = site.schedd and collector.locate(htcondor2.DaemonType.Schedd, site.schedd)
            schedd = htcondor2.Schedd(place or None)
            if kind == "Job":
                ads = schedd.query(constraint, limit=1)
            else:
                ads = schedd.history(constraint, [], 1)
        else:
            ads = collector.query(getattr(htcondor2.AdType, kind), constraint, list(attributes))
    except Exception as error:
        reason = f"HTCondor's programs are not installed, and its library says: {error}"
        raise Unavailable(reason) from None
    return parse_ads(f"[{','.join(ad.printJson() for ad in ads)}]")
