import re

from nodecheck.checks._gaps import unanswered
from nodecheck.condor import hosts
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each, NoAnswer, answered
from nodecheck.model.finding import Finding, fail, ok, skip
from nodecheck.model.text import listing
from nodecheck.probes.condor.startd import Slots
from nodecheck.probes.network.collectors import CollectorView

_CODES = {
    "malformed": 'Write it as "DedicatedScheduler@NAME", with the quotes.',
    "not-advertised": "Add DedicatedScheduler to STARTD_ATTRS.",
    "no-such-schedd": "Name the schedd that runs parallel jobs, as condor_status -schedd shows it.",
}


@check("config.dedicated_scheduler", _CODES)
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
        summary = f'{config.cite(knob)} must be "{knob}@NAME", in quotes'
        return fail("malformed", summary, remedy).about(knob)
    if not isinstance(slots, NoAnswer) and slots.ads and not slots.machine.text(knob):
        remedy = config.advise_setting(f"STARTD_ATTRS = $(STARTD_ATTRS) {knob}", "Publish it")
        summary = f"the startd does not advertise {config.cite(knob)}"
        return fail("not-advertised", summary, remedy).about(knob)
    answers = [views] if isinstance(views, NoAnswer) else list(views.values())
    names = [name for view in answered(views).values() for name in view.schedds or ()]
    if schedd.lower() in map(str.lower, names):
        return ok(f"parallel jobs come from the schedd {schedd}")
    if not names:
        gap = next((view for view in answers if isinstance(view, NoAnswer)), None)
        return unanswered(gap) if gap else skip("it is well formed; no collector lists any schedd")
    summary = f"{config.cite(knob)} names no schedd of this pool, which has {listing(names)}"
    if len(names) > 1:
        remedy = config.advise_edit(knob, "Name the one that runs parallel jobs")
    else:
        remedy = config.advise_setting(f'{knob} = "{knob}@{names[0]}"', "Name the pool's schedd")
    return fail("no-such-schedd", summary, remedy).about(schedd)
