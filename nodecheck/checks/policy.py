"""The configuration makes a node that can be given jobs."""

from nodecheck.checks.capacity import configured_memory
from nodecheck.condor import gpus, hosts
from nodecheck.condor.expressions import conjuncts
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.condor.slots import slot_types
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.collectors import CollectorView
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, skip, warn
from nodecheck.request import Mode, Request
from nodecheck.text import count, listing

_GPU_CAUSES = ("gpu.driver", "gpu.fabric", "gpu.cuda", "gpu.amd", "gpu.opencl")
_UNITS = {"cpus": "CPUs", "memory": "MiB of memory", "gpus": "GPUs", "disk": "% of the disk"}


def at_next_start(request: Request, finding: Finding) -> Finding:
    """A fault that only the next start will meet does not close a node that is running."""
    return finding if request.mode is Mode.PREFLIGHT else finding.blocking(NOTHING)


@check("config.role", blocks=ALL, behind=("daemons.startd",))
def is_an_execute_node(request: Request, config: Config) -> Finding:
    """DAEMON_LIST has the startd."""
    if config.runs_startd:
        return ok("DAEMON_LIST has the startd")
    remedy = config.advise_setting("use ROLE : Execute", "Make this an execute node")
    return at_next_start(request, fail(f"no startd is in {config.cite('DAEMON_LIST')}", remedy))


@check("config.start")
def start_is_not_false(config: Config) -> Finding:
    """START, apart from the gate, is not plainly false.

    A term that is false, or that names a switch such as StartJobs that is false, keeps every job
    away. That may be meant, and HTCondor already enforces it, so it blocks nothing.
    """
    types = slot_types(config)
    knobs = [k if config.text(k := f"{one.knob}_START") else "START" for one in types]
    culprits = [_false_term(config, knob) for knob in dict.fromkeys(knobs)]
    if not (culprit := next(filter(None, culprits), "")):
        return ok("START can be true")
    remedy = config.advise_edit(culprit, "Unless the node is meant to be closed, remove it")
    which = "no job can start" if all(culprits) else "some slots start no job"
    return (fail if all(culprits) else warn)(f"{which}, because of {config.cite(culprit)}", remedy)


def _false_term(config: Config, knob: str) -> str:
    """The knob to blame, if any."""
    published = {name.lower() for name in config.words("STARTD_ATTRS")}
    for term in conjuncts(config.text(knob).lower()):
        if term in ("false", "0", "undefined"):
            return knob
        name, *test = term.removeprefix("my.").replace("=?=", " == ").replace(
            "==", " == "
        ).split() or [""]
        if (
            name in published
            and test in ([], ["==", "true"])
            and config.text(name).lower() == "false"
        ):
            return next(word for word in config.words("STARTD_ATTRS") if word.lower() == name)
    return ""


@check("config.slots", blocks=ALL, behind=("daemons.startd", "daemons.slots"))
def slots_fit(
    request: Request,
    config: Config,
    machine: Machine,
    survey: Attempt[GpuSurvey],
    discovery: Attempt[Discovery],
) -> Findings:
    """The slots fit the machine.

    If they ask for more CPUs, memory or GPUs than there are, the startd exits at its next start;
    from version 24 it marks them broken instead.
    """
    types = slot_types(config)
    totals = {
        "cpus": config.number("NUM_CPUS") or machine.cpus,
        "memory": configured_memory(config, config.number("DETECTED_MEMORY") or machine.memory_mib),
        "disk": 100,
    }
    if listed := config.words(gpus.LISTED_KNOB):
        totals["gpus"] = int(listed[0]) if listed[0].isdecimal() else len(listed)
    elif not isinstance(discovery, NoAnswer):
        totals["gpus"] = len(discovery.ids)
    elif isinstance(survey, NoAnswer) and survey.why is Why.NOT_APPLICABLE:
        totals["gpus"] = 0
    elif any(one.demand("gpus", 0) for one in types):
        yield unanswered(discovery).explained_by(*_GPU_CAUSES)
    yield ok(f"the machine has room for {count(sum(one.number for one in types), 'slot')}")
    for resource, total in totals.items():
        for backfill in (False, True):  # backfill slots overlap the others
            asking = [t for t in types if t.backfill == backfill and t.demand(resource, total)]
            if (demand := sum(t.demand(resource, total) for t in asking)) > total * 1.0001 + 0.01:
                knob = asking[-1].knob
                has = "discovery finds" if resource == "gpus" else "there are"
                summary = f"the slots ask for {demand:g} {_UNITS[resource]}, and {has} {total:g}"
                remedy = config.advise_edit(knob, "Make the slots fit the machine", RESTART_STARTD)
                finding = at_next_start(request, fail(f"{summary}: {config.cite(knob)}", remedy))
                yield (
                    finding.explained_by(*_GPU_CAUSES, "gpu.cards")
                    if resource == "gpus"
                    else finding
                )


@check("config.dedicated_scheduler")
def dedicated_scheduler_exists(
    config: Config, slots: Attempt[Slots], views: Attempt[Each[CollectorView]]
) -> Finding:
    """DedicatedScheduler is quoted, advertised, and names a schedd that exists.

    Otherwise parallel jobs stay idle "for unknown reasons" while other jobs run. It need not be in
    STARTD_ATTRS, and two @ signs are right for a schedd named `user@host`.
    """
    knob = "DedicatedScheduler"
    if not (value := config.text(knob)):
        return skip(f"{knob} is not set")
    schedd = hosts.dedicated_schedd(config)
    if not (value.startswith('"') and value.endswith('"')) or not value.lower().startswith(
        f'"{knob}@'.lower()
    ):
        line = f'{knob} = "{knob}@{schedd or value.strip(chr(34))}"'
        remedy = config.advise_setting(line, "The quotes and the prefix are part of the value")
        return fail(
            f'no parallel job can match, as {config.cite(knob)} is not "{knob}@NAME" in quotes',
            remedy,
        )
    if not isinstance(slots, NoAnswer) and slots.ads and not slots.machine.text(knob):
        line = f"STARTD_ATTRS = $(STARTD_ATTRS) {knob}"
        return fail(
            f"the startd does not advertise {config.cite(knob)}",
            config.advise_setting(line, "Publish it"),
        )
    answers = [views] if isinstance(views, NoAnswer) else list(views.values())
    names = [n for view in answers if not isinstance(view, NoAnswer) for n in view.schedds or ()]
    if schedd.lower() in map(str.lower, names):
        return ok(f"parallel jobs come from the schedd {schedd}")
    if not names:
        gap = next((view for view in answers if isinstance(view, NoAnswer)), None)
        return unanswered(gap) if gap else skip("it is well formed; no collector lists any schedd")
    summary = f"{config.cite(knob)} names no schedd of this pool, which has {listing(names)}"
    if len(names) > 1:
        return fail(summary, config.advise_edit(knob, "Name the one that runs parallel jobs"))
    return fail(
        summary, config.advise_setting(f'{knob} = "{knob}@{names[0]}"', "Name the pool's schedd")
    )
