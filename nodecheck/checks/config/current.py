from nodecheck.condor.knobs import RECONFIG, Config, may_be_a_secret
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, ok, warn
from nodecheck.model.text import advice, listing
from nodecheck.probes.condor.drift import Drift

_CODES = {
    "not-reread": "Run condor_reconfig. Slots, hardware and EXECUTE need a restart of the startd."
}


@check("config.current", _CODES, behind=("daemons.startd", "dns.servers"))
def startd_has_read_the_files(config: Config, drift: Drift) -> Finding:
    """The running startd has the configuration that is in the files.

    A file that was touched and says the same is no fault.
    """
    if not drift.running:
        return ok("the startd has read the files as they are")
    first = max(drift.running, key=lambda knob: config.changed.get(config.file_of(knob), 0))
    summary = f"the startd has not read the new value of {first} ({config.where(first)})"
    if not may_be_a_secret(first):  # the summary goes to the whole pool
        summary += f"; it has {drift.running[first] or 'no value'}"
    note = "Have it read the files. A change of slots or EXECUTE needs a restart"
    remedy, changed = advice(note, RECONFIG), listing(drift.running, 20)
    return warn("not-reread", summary, remedy, changed=changed).about(*drift.running)
