from itertools import product

from nodecheck.checks._capacity import (
    blame_the_offline_knob,
    configured_memory,
    offline_knob_leaves_too_few,
)
from nodecheck.checks._gaps import unanswered
from nodecheck.checks.config.role import at_next_start
from nodecheck.checks.gpu._driver import ANY_CAUSE
from nodecheck.condor import gpus
from nodecheck.condor.knobs import RECONFIG, RESTART_STARTD, Config
from nodecheck.condor.slots import slot_types
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer, Why, known
from nodecheck.model.finding import TOO_FEW_GPUS, fail, ok
from nodecheck.model.kinds import ALL
from nodecheck.model.request import Request
from nodecheck.model.text import advice, count
from nodecheck.probes.condor.environment import StartdEnvironment
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.survey import GpuSurvey
from nodecheck.probes.host.machine import Machine

_SHORTAGES = {
    "cpus": "{:g} CPUs, and there are {:g}",
    "memory": "{:.0f} MiB of memory, and there are {:.0f}",
    "gpus": "{:g} GPUs, and discovery finds {:g}",
    "disk": "{:g}% of the disk",
}
_ROUNDING = 0.5  # HTCondor rounds each share down
_CODES = {
    TOO_FEW_GPUS: "Mend the GPUs, or let the slots ask for fewer.",
    "too-large": "Make the slots fit the machine.",
}


@check("config.slots", _CODES, blocks=ALL, behind=("daemons.startd", "daemons.slots"))
def slots_fit(
    request: Request,
    config: Config,
    machine: Machine,
    survey: Attempt[GpuSurvey],
    discovery: Attempt[Discovery],
    environment: Attempt[StartdEnvironment],
) -> Findings:
    """The slots fit the machine.

    If they ask for more CPUs, memory or GPUs than there are, the startd exits at its next start;
    from version 24.2 it marks them broken instead.
    """
    types = slot_types(config)
    told = 0 if config.is_set("NUM_CPUS") else known(environment, StartdEnvironment()).cpus
    totals = {
        "cpus": told or config.number("NUM_CPUS") or machine.cpus,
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
        yield unanswered(discovery).explained_by(*ANY_CAUSE)
    yield ok(f"the machine has room for {count(sum(one.number for one in types), 'slot')}")
    if offline_knob_leaves_too_few(config, listed or known(discovery, Discovery([])).ids):
        what = "the startd would lose a slot, or exit, at its next start"
        yield at_next_start(request, blame_the_offline_knob(config, what, RECONFIG))
    for (resource, total), backfill in product(totals.items(), (False, True)):
        # Backfill slots overlap the others.
        asking = [one for one in types if one.backfill == backfill and one.demand(resource, total)]
        if (demand := sum(one.demand(resource, total) for one in asking)) > total + _ROUNDING:
            knob = asking[-1].knob
            summary = f"the slots ask for {_SHORTAGES[resource].format(demand, total)}"
            remedy = config.advise_edit(knob, "Make the slots fit the machine", RESTART_STARTD)
            if resource == "gpus" and (error := known(discovery, Discovery([])).error):
                remedy = advice(f"Mend this before the startd next starts: {error}")
            code = TOO_FEW_GPUS if resource == "gpus" else "too-large"
            finding = fail(code, f"{summary}: {config.cite(knob)}", remedy).about(knob)
            finding = at_next_start(request, finding)
            yield finding.explained_by(*ANY_CAUSE) if resource == "gpus" else finding
