from nodecheck.actions.containers import UserNamespaces, all_jobs_are_contained
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.finding import Basis, Finding, fail, ok
from nodecheck.model.kinds import ALL, CONTAINER, NOTHING
from nodecheck.model.text import advice
from nodecheck.probes.condor.startd import Slots

_CODES = {
    "refused": "Allow user namespaces again, or restart the startd so that they are not advertised."
}


@check("containers.userns", _CODES, blocks=CONTAINER, basis=Basis.OBSERVED)
def user_namespaces_work(config: Config, slots: Slots, namespaces: UserNamespaces) -> Finding:
    """Where they are advertised, an ordinary account can still create a user namespace.

    Unprivileged Apptainer needs one. Where the advertised runtimes do not, a failure blocks
    nothing.
    """
    if not namespaces.error:
        return ok("an ordinary account can create a user namespace")
    summary = f"user namespaces are advertised, and refused: {namespaces.error}"
    look = "sysctl user.max_user_namespaces kernel.unprivileged_userns_clone"
    remedy = advice("Allow them again, or stop advertising them", look, RESTART_STARTD)
    finding = fail("refused", summary, remedy)
    ad = slots.machine
    if ad.flag("HasSingularity") and ad.flag("SingularityUserNamespaces") is not False:
        return finding.blocking(ALL if all_jobs_are_contained(config) else CONTAINER)
    has_another_way = ad.flag("HasSingularity") or ad.flag("HasDocker")
    return finding.blocking(NOTHING) if has_another_way else finding
