from nodecheck.checks.disk._daemon_folders import FOLDER_CODES, Disks
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, Each
from nodecheck.model.finding import Finding, fail
from nodecheck.probes.host.accounts import Identities
from nodecheck.probes.host.folders import TMP, Folder, Scratch

_CODES = {
    **FOLDER_CODES,
    "wrong-mode": "Give /tmp mode 1777.",
}


@check("disk.tmp", _CODES)
def tmp_has_room(
    config: Attempt[Config],
    who: Identities,
    folders: Each[Folder],
    scratches: Attempt[Each[Scratch]],
    *,
    warn_free_mib: float = 200,
    fail_free_mib: float = 0.25,
) -> Finding:
    """/tmp has room.

    HTCondor's local authentication writes there. Jobs get a /tmp of their own inside EXECUTE by
    default, so a failure blocks nothing.
    """
    folder = folders[TMP]
    if isinstance(folder, Folder) and not folder.refusal and folder.mode & 0o777 != 0o777:
        summary = f"{TMP} has mode {folder.mode:o}, so not all can use it"
        return fail("wrong-mode", summary, f"chmod 1777 {TMP}").about(TMP)
    return Disks(config, who, folders, scratches).judge("tmp", warn_free_mib, fail_free_mib)
