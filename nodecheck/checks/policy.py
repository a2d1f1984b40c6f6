"""The configuration makes a node that can be given jobs."""

import re
from itertools import product

from nodecheck.checks.capacity import configured_memory
from nodecheck.condor import gpus, hosts
from nodecheck.condor.ads import Ad
from nodecheck.condor.expressions import conjuncts
from nodecheck.condor.knobs import RECONFIG, RESTART_STARTD, Config
from nodecheck.condor.slots import slot_types
from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Attempt, Each, NoAnswer, Why, answered, known
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.machine import Machine
from nodecheck.probes.network.collectors import CollectorView
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, NOTHING, Finding, fail, ok, skip, warn
from nodecheck.request import Mode, Request
from nodecheck.text import advice, count, listing

_GPU_CAUSES = ("gpu.driver", "gpu.fabric", "gpu.cuda", "gpu.amd", "gpu.opencl", "gpu.cards")
_SHORTAGES = {
    "cpus": "{:g} CPUs, and there are {:g}",
    "memory": "{:.0f} MiB of memory, and there are {:.0f}",
    "gpus": "{:g} GPUs, and discovery finds {:g}",
    "disk": "{:g}% of the disk",
}
_ROUNDING = 0.5  # HTCondor rounds each share down


def _at_next_start(request: Request, finding: Finding) -> Finding:
    """A fault that only the next start will meet does not close a node that is running."""
    return finding if request.mode is Mode.PREFLIGHT else finding.blocking(NOTHING)


@check("config.role", blocks=ALL, behind=("daemons.startd",))
def is_an_execute_node(request: Request, config: Config) -> Finding:
    """DAEMON_LIST has the startd."""
    if config.runs_startd:
        return ok("DAEMON_LIST has the startd")
    remedy = config.advise_setting("use ROLE : Execute", "Make this an execute node")
    return _at_next_start(request, fail(f"no startd is in {config.cite('DAEMON_LIST')}", remedy))


@check("config.start")
def start_is_not_false(config: Config, slots: Attempt[Slots]) -> Finding:
    """START, apart from the gate, is not plainly false.

    A term that is false, or that names a switch such as StartJobs that is false, keeps every job
    away. That may be meant, and HTCondor already enforces it, so it blocks nothing.
    """
    own_starts = (f"{kind.knob}_START" for kind in slot_types(config))
    knobs = dict.fromkeys(knob if config.text(knob) else "START" for knob in own_starts)
    culprits = [_false_term(config, knob, known(slots, Slots([])).machine) for knob in knobs]
    if not (culprit := next(filter(None, culprits), "")):
        return ok("START can be true")
    cause = config.cite(culprit)
    remedy = config.advise_edit(culprit, "Unless the node is meant to be closed, remove it")
    if config.text(culprit).lower() == "true":
        cause = f"{culprit} = false, which was set in the running startd"
        remedy = advice("To open it", f"condor_config_val -startd -runset {culprit}", RECONFIG)
    if all(culprits):
        return fail(f"no job can start, because of {cause}", remedy)
    return warn(f"some slots start no job, because of {cause}", remedy)


def _false_term(config: Config, knob: str, ad: Ad) -> str:
    """The knob to blame, if any."""
    switches = {name.lower(): name for name in config.words("STARTD_ATTRS")}
    for term in conjuncts(config.text(knob).lower()):
        if term in ("false", "0", "undefined"):
            return knob
        tested = re.fullmatch(r"(?:my\.)?(\w+)(?:\s*=\??=\s*true)?", term)
        if tested and (switch := switches.get(tested[1])):
            # The ad also knows of a switch that was set at run time.
            value = ad.expression(switch) if ad.has(switch) else config.text(switch)
            if value.lower() == "false":
                return switch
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
    for (resource, total), backfill in product(totals.items(), (False, True)):
        # Backfill slots overlap the others.
        asking = [one for one in types if one.backfill == backfill and one.demand(resource, total)]
        if (demand := sum(one.demand(resource, total) for one in asking)) > total + _ROUNDING:
            knob = asking[-1].knob
            summary = f"the slots ask for {_SHORTAGES[resource].format(demand, total)}"
            remedy = config.advise_edit(knob, "Make the slots fit the machine", RESTART_STARTD)
            finding = _at_next_start(request, fail(f"{summary}: {config.cite(knob)}", remedy))
            yield finding.explained_by(*_GPU_CAUSES) if resource == "gpus" else finding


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
    if not re.fullmatch(rf'(?i)"{knob}@.*"', value):
        line = f'{knob} = "{knob}@' + (schedd or value.strip('"')) + '"'
        remedy = config.advise_setting(line, "The quotes and the prefix are part of the value")
        return fail(f'{config.cite(knob)} must be "{knob}@NAME", in quotes', remedy)
    if not isinstance(slots, NoAnswer) and slots.ads and not slots.machine.text(knob):
        remedy = config.advise_setting(f"STARTD_ATTRS = $(STARTD_ATTRS) {knob}", "Publish it")
        return fail(f"the startd does not advertise {config.cite(knob)}", remedy)
    answers = [views] if isinstance(views, NoAnswer) else list(views.values())
    names = [name for view in answered(views).values() for name in view.schedds or ()]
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
