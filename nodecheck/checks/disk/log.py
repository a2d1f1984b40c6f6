from nodecheck.checks.disk._daemon_folders import FOLDER_CODES, Disks
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each, known
from nodecheck.model.finding import Finding
from nodecheck.model.kinds import ALL, NOTHING
from nodecheck.probes.condor.starters import starter_log
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import Folder, Scratch

_CODES = {
    **FOLDER_CODES,
    "timeout": "Mend the server or the disk behind it.",
    "logs-closed": "Give the daemons' logs back to condor, then run condor_reconfig.",
}


@check("disk.log", _CODES, blocks=ALL)
def log_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 200,
    fail_free_mib: float = 0.25,
) -> Finding:
    """LOG has room, and condor may write the logs in it.

    A daemon that cannot write its log exits with status 44, and so does each job's starter. Where
    the starters log elsewhere, a failure blocks nothing.
    """
    finding = Disks(config, who, folders, scratches).judge("log", warn_free_mib, fail_free_mib)
    knobs = known(config, Config({}))
    is_in_log = starter_log(knobs).startswith(knobs.text("LOG"))
    logs_elsewhere = knobs.flag("LOG_TO_SYSLOG") or not is_in_log
    return finding.blocking(NOTHING) if logs_elsewhere else finding
