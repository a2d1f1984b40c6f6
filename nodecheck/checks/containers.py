"""The container runtimes that the node advertises still work."""

from nodecheck.condor.knobs import RESTART_PEACEFULLY, RESTART_STARTD, Config
from nodecheck.engine.check import check, unanswered
from nodecheck.engine.probe import Attempt, NoAnswer
from nodecheck.probes.containers import (
    Apptainer,
    Docker,
    Runtime,
    UserNamespaces,
    all_jobs_are_contained,
)
from nodecheck.probes.startd import Slots
from nodecheck.report import ALL, CONTAINER, NOTHING, Finding, fail, ok, warn
from nodecheck.text import advice


@check("containers.apptainer", blocks=CONTAINER, behind=("containers.userns",))
def apptainer_works(config: Config, apptainer: Attempt[Apptainer]) -> Finding:
    """Where HasSingularity is advertised, Apptainer or Singularity still works.

    With --deep it also starts HTCondor's own test container. Where SINGULARITY_JOB puts every job
    in a container, a failure blocks all jobs.
    """
    everything = all_jobs_are_contained(config)
    note = f"Mend or reinstall {config.text('SINGULARITY')}, or stop advertising it"
    remedy = advice(note, RESTART_STARTD)
    if isinstance(apptainer, NoAnswer):
        finding = unanswered(apptainer, remedy)
    else:
        finding = _judge("Apptainer", apptainer.runtime, remedy, needed=everything)
    return finding.blocking(ALL) if everything else finding


@check("containers.docker", blocks=CONTAINER)
def docker_works(docker: Attempt[Docker]) -> Finding:
    """Where HasDocker is advertised, the Docker daemon still answers condor.

    With --deep it also loads, runs and removes HTCondor's own test image.
    """
    remedy = advice("Start the daemon", "systemctl start docker")
    if isinstance(docker, NoAnswer):
        return unanswered(docker, remedy)
    if "permission denied" in docker.runtime.error.lower():
        join = "usermod -aG docker condor"
        remedy = advice("Let condor use its socket", join, RESTART_PEACEFULLY)
    return _judge("Docker", docker.runtime, remedy)


def _judge(name: str, runtime: Runtime, remedy: str, needed: bool = False) -> Finding:
    if not runtime.error:
        did = "starts a container" if runtime.started_container else "answers"
        return ok(f"{name} {did}", version=runtime.version)
    if runtime.advertised or needed:
        role = "is advertised" if runtime.advertised else "is needed by SINGULARITY_JOB"
        return fail(f"{name} {role}, and does not work: {runtime.error}", remedy)
    return warn(f"{name} is installed, and will not be offered: {runtime.error}", remedy)


@check("containers.userns", blocks=CONTAINER)
def user_namespaces_work(config: Config, slots: Slots, namespaces: UserNamespaces) -> Finding:
    """Where they are advertised, an ordinary account can still create a user namespace.

    Unprivileged Apptainer needs one. Where the advertised runtimes do not, a failure blocks
    nothing.
    """
    if not namespaces.error:
        return ok("an ordinary account can create a user namespace")
    remedy = advice(
        "Allow them again, or stop advertising them",
        "sysctl user.max_user_namespaces kernel.unprivileged_userns_clone",
        RESTART_STARTD,
    )
    finding = fail(f"user namespaces are advertised, and refused: {namespaces.error}", remedy)
    ad = slots.machine
    if ad.flag("HasSingularity") and ad.flag("SingularityUserNamespaces") is not False:
        return finding.blocking(ALL if all_jobs_are_contained(config) else CONTAINER)
    has_another_way = ad.flag("HasSingularity") or ad.flag("HasDocker")
    return finding.blocking(NOTHING) if has_another_way else finding
