from nodecheck.checks._gaps import unanswered
from nodecheck.condor.dropin import heeds_the_verdict, knobs_that_bypass_the_gate
from nodecheck.condor.knobs import Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import NOT_ENFORCED, UNREADABLE_CLOSURE, Basis, fail, ok, skip, warn
from nodecheck.model.kinds import ALL
from nodecheck.model.maintenance import Maintenance
from nodecheck.model.request import Request
from nodecheck.model.text import advice
from nodecheck.probes.host.maintenance import MaintenanceOnDisk

_CODES = {
    NOT_ENFORCED: "Enforce the gate again, or end the maintenance with nodecheck open.",
    "not-kept": "Mend the disk of /var/lib/nodecheck, then close, open or silence again.",
    UNREADABLE_CLOSURE: "Run nodecheck open. To keep the node closed, run nodecheck close.",
}


@check("config.maintenance", _CODES, blocks=ALL, basis=Basis.OBSERVED)
def maintenance_holds(
    request: Request, config: Attempt[Config], record: Maintenance, disk: Attempt[MaintenanceOnDisk]
) -> Findings:
    """What `nodecheck close` and `nodecheck silence` were told holds, and will after a reboot.

    A record that is damaged, or of a later version, may hold a closure. The node then stays closed
    until an admin opens it.
    """
    if record.is_a_lost_closure:
        summary = f"the node may have been closed, and so stays closed: {record.disk_error}"
        note = "Open it; the old record is kept. To have it closed instead, run nodecheck close"
        yield fail(UNREADABLE_CLOSURE, summary, advice(note, "nodecheck open"))
        return
    closed, node_is_healthy = record.closed, request.settings.publish.node_is_healthy
    if closed and isinstance(config, Config) and (leak := _leak_in(config, node_is_healthy)):
        summary = f"jobs still come, since {leak}. It was closed {closed.words}"
        remedy = advice("Enforce the gate again, or end the maintenance", "nodecheck open")
        yield warn(NOT_ENFORCED, summary, remedy)
    if disk_error := record.disk_error or known(disk, MaintenanceOnDisk()).error:
        note = "Mend the disk, then give the last close, open or silence again"
        remedy = advice(note, "df /var/lib/nodecheck")
        yield warn("not-kept", f"the record of maintenance: {disk_error}", remedy)
    if not (record.closed or record.silenced):
        yield skip("the node is not closed, and no check is silenced")
    elif isinstance(disk, NoAnswer):
        yield unanswered(disk)
    else:
        yield ok("the record of maintenance is on disk")


def _leak_in(config: Config, node_is_healthy: bool) -> str:
    if not heeds_the_verdict(config, node_is_healthy):
        return "the gate is not enforced"
    knobs = knobs_that_bypass_the_gate(config)
    return f"{config.cite(knobs[0])} bypasses the gate" if knobs else ""
