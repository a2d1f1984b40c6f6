import re

from nodecheck.condor.ads import Ad
from nodecheck.condor.expressions import conjuncts
from nodecheck.condor.knobs import RECONFIG, Config
from nodecheck.condor.slots import slot_types
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, known
from nodecheck.model.finding import Finding, fail, ok, warn
from nodecheck.model.text import advice
from nodecheck.probes.condor.startd import Slots

_CODES = {"always-false": "Unless the node is meant to be closed, remove the false term or switch."}


@check("config.start", _CODES)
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
    verdict, effect = (
        (fail, "no job can start") if all(culprits) else (warn, "some slots start no job")
    )
    return verdict("always-false", f"{effect}, because of {cause}", remedy).about(culprit)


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
