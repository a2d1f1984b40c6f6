from nodecheck.checks.disk._daemon_folders import FOLDER_CODES, Disks
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each
from nodecheck.model.finding import Finding
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import Folder, Scratch


@check("disk.lock", FOLDER_CODES)
def lock_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 1,
) -> Finding:
    """LOCK has room.

    The daemons keep their locks and sockets there, and cannot restart without it.
    """
    return Disks(config, who, folders, scratches).judge("lock", warn_free_mib)
