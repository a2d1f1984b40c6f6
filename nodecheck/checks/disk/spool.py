from nodecheck.checks.disk._daemon_folders import FOLDER_CODES, Disks
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each
from nodecheck.model.finding import Finding, Status
from nodecheck.model.record import replace
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import Folder, Scratch


@check("disk.spool", FOLDER_CODES)
def spool_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 200,
) -> Finding:
    """SPOOL has room.

    An execute node keeps little there, so trouble only warns.
    """
    finding = Disks(config, who, folders, scratches).judge("spool", warn_free_mib)
    return replace(finding, status=Status.WARN) if finding.status is Status.FAIL else finding
