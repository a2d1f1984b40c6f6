"""Asks the collector and the schedd. Call these only inside a probe: they can hang."""

from collections.abc import Iterable, Sequence

from nodecheck.condor.ads import Ad, parse_ads
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Unavailable
from nodecheck.model.record import Record
from nodecheck.probes.condor.tools import gist, run_tool
from nodecheck.system.programs import find_program

_MAX_ANSWER_BYTES = 256 * 1024 * 1024


class Site(Record):
    """Whom to ask; empty for those of this host's configuration."""

    collector: str = ""
    schedd: str = ""


def slot_ads(site: Site, constraint: str, attributes: Sequence[str], limit: int = 0) -> list[Ad]:
    if not find_program("condor_status"):
        return from_bindings(site, "Startd", constraint, attributes)[: limit or None]
    return _ask("condor_status", site, constraint, attributes=",".join(attributes), limit=limit)


def agent_ads(site: Site, constraint: str, attributes: Sequence[str]) -> list[Ad]:
    constraint = f'MyType == "NodeCheck" && ({constraint})'
    if not find_program("condor_status"):
        return from_bindings(site, "Any", constraint, attributes)
    wanted = ",".join(attributes)
    return _ask("condor_status", site, constraint, subsystem="NodeCheck", attributes=wanted)


def schedd_ads(site: Site, constraint: str, attributes: Sequence[str]) -> list[Ad]:
    if not find_program("condor_status"):
        return from_bindings(site, "Schedd", constraint, attributes)
    return _ask("condor_status", site, constraint, "-schedd", attributes=",".join(attributes))


def job_ads(site: Site, constraint: str, limit: int = 1) -> list[Ad]:
    if not find_program("condor_q"):
        return from_bindings(site, "Job", constraint, (), limit)
    return _ask("condor_q", site, constraint, "-allusers", limit=limit, name=site.schedd)


def ended_job_ads(site: Site, constraint: str) -> list[Ad]:
    if not find_program("condor_history"):
        return from_bindings(site, "History", constraint, (), limit=1)
    return _ask("condor_history", site, constraint, limit=1, name=site.schedd)


def literal(text: str) -> str:
    """`text` as a string in a constraint."""
    return '"' + text.replace("\\", "").replace('"', "") + '"'


def is_on_one_of(slot_name: str, hosts: Iterable[str]) -> str:
    """A constraint on the attribute that holds a slot's name."""
    parts = f'split({slot_name}, "@")'
    return f"stringListIMember({parts}[size({parts}) - 1], {literal(' '.join(hosts))})"


def _ask(tool: str, site: Site, constraint: str, *flags: str, **options: object) -> list[Ad]:
    """An option with no value is left out."""
    options.update(pool=site.collector, constraint=constraint)
    words = (word for name, value in options.items() if value for word in (f"-{name}", str(value)))
    said = run_tool(Config({}), tool, *flags, *words, "-json", limit=_MAX_ANSWER_BYTES)
    if said.status != 0:
        raise Unavailable(f"{tool} failed: {gist(said)}")
    return parse_ads(said.stdout)


def from_bindings(
    site: Site, kind: str, constraint: str, attributes: Sequence[str], limit: int = 0
) -> list[Ad]:
    """The second choice, since a newer wheel cannot always authenticate to older daemons."""
    import htcondor2

    try:
        collector = htcondor2.Collector(site.collector or None)
        if kind in ("Job", "Epoch", "History"):
            place = site.schedd and collector.locate(htcondor2.DaemonType.Schedd, site.schedd)
            schedd = htcondor2.Schedd(place or None)
            if kind == "Job":
                ads = schedd.query(constraint, list(attributes), limit=limit)
            else:
                read = schedd.history if kind == "History" else schedd.jobEpochHistory
                ads = read(constraint, list(attributes), limit)
        else:
            ads = collector.query(getattr(htcondor2.AdType, kind), constraint, list(attributes))
    except Exception as error:
        reason = f"HTCondor's programs are not installed, and its library says: {error}"
        raise Unavailable(reason) from None
    return parse_ads(f"[{','.join(ad.printJson() for ad in ads)}]")
