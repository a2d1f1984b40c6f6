from nodecheck.checks._gaps import unanswered
from nodecheck.condor.knobs import LVM_KNOB, RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import Finding, fail, ok, warn
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.model.text import advice
from nodecheck.probes.condor.logs import DaemonLogs
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.host.volumes import Volumes, named_volumes

_CODES = {
    "missing": "Restore the volume group or its thin pool, or remove the knob. Restart the startd.",
    "no-tools": "Install lvm2, or remove the knob. Restart the startd.",
    "unmeasured": "See that vgs lists the volume group, then restart the startd.",
}
_KNOBS = rf"{LVM_KNOB}|LVM_\w+|THINPOOL_\w+"


@check("disk.volumes", _CODES, blocks=ALL, needs_root=True)
def volume_group_is_there(
    config: Config, volumes: Attempt[Volumes], daemons: Attempt[Daemons], logs: Attempt[DaemonLogs]
) -> Finding:
    """With STARTD_ENFORCE_DISK_LIMITS, the LVM volume group is there.

    Without it, every job fails to start. Only root can list the groups; another account warns if
    the startd has logged that it could not.
    """
    startd = known(daemons, Daemons(0)).startd
    group = f"the volume group {named_volumes(config)[0]}".strip()
    if isinstance(volumes, Volumes) and (volumes.lacking or not volumes.has_tools):
        finding = _lacking(config, volumes, group)
        # A running startd keeps the knobs that it began with.
        setters = set(map(config.file_of, config.matching(_KNOBS)))
        maybe_unused = startd and not setters.isdisjoint(config.changed_since(startd.started))
        return finding.blocking(NOTHING) if maybe_unused else finding
    if startd and config.flag(LVM_KNOB) and known(logs, DaemonLogs([])).lvm_failed:
        summary = f"LVM did not give the startd the size of {group}: {config.cite(LVM_KNOB)}"
        remedy = advice("Once this lists it, let the startd measure again", "vgs", RESTART_STARTD)
        return warn("unmeasured", summary, remedy).about(LVM_KNOB)
    return unanswered(volumes) if isinstance(volumes, NoAnswer) else ok(f"{group} is there")


def _lacking(config: Config, volumes: Volumes, group: str) -> Finding:
    if not volumes.has_tools:
        code, lack, mend = "no-tools", f"{group} needs LVM, which is missing", "Install lvm2"
    else:
        what = f"the thin pool {volumes.lacking}" if "/" in volumes.lacking else group
        code, lack, mend = "missing", f"LVM does not have {what}", f"Restore {what}"
    remedy = config.advise_edit(LVM_KNOB, f"{mend}, or remove the knob", then=RESTART_STARTD)
    summary = f"{lack}, so no job can start: {config.cite(LVM_KNOB)}"
    return fail(code, summary, remedy).about(LVM_KNOB, volumes.lacking)
