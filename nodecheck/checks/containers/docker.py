from nodecheck.actions.docker import Docker
from nodecheck.checks._gaps import unanswered
from nodecheck.checks.containers._runtime import RUNTIME_CODES, judge_runtime
from nodecheck.condor.knobs import RESTART_PEACEFULLY, Config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Attempt, NoAnswer, known
from nodecheck.model.finding import unknown, warn
from nodecheck.model.kinds import CONTAINER
from nodecheck.model.text import advice

_CODES = {
    **RUNTIME_CODES,
    "no-init": "Install docker-init, or set DOCKER_RUN_UNDER_INIT = false.",
    "blind-volume": "Add the option rslave to the volume.",
}
_RESTART = advice("Start the daemon afresh", "systemctl restart docker")


@check("containers.docker", _CODES, blocks=CONTAINER)
def docker_works(config: Attempt[Config], docker: Attempt[Docker]) -> Findings:
    """Where HasDocker is advertised, the Docker daemon still answers condor.

    With --deep it also starts a container, from an image that it makes and removes. With the
    setting docker.test_image, it does so too when a job's container did not start. It warns if
    docker-init is missing, and of a volume that hides from jobs what autofs mounts.
    """
    if isinstance(docker, NoAnswer):
        yield unanswered(docker, _RESTART)
        return
    yield judge_runtime("Docker", docker.runtime, _remedy(docker))
    if docker.image_error:
        summary = f"no test container was started, since docker import failed: {docker.image_error}"
        yield unknown("unavailable", summary, _remedy(docker))
    if docker.lacks_init and not docker.runtime.started_container:
        summary = "docker-init is missing, and HTCondor runs each Docker job under it"
        note = "Install docker-init, or set DOCKER_RUN_UNDER_INIT = false. Then try a container"
        yield warn("no-init", summary, advice(note, "nodecheck --deep --only containers.docker"))
    knobs = known(config, Config({}))
    for knob in docker.blind_volumes:
        summary = (
            f"{knobs.cite(knob)} is automounted, so a job gets "
            '"Too many levels of symbolic links" for what was not mounted at its start'
        )
        folder = knobs.text(knob).strip('"').partition(":")[0]
        note = f"Add the option rslave, as in {folder}:{folder}:ro,rslave"
        yield warn("blind-volume", summary, knobs.advise_edit(knob, note)).about(knob)


def _remedy(docker: Docker) -> str:
    if docker.answers:
        return advice("Mend what Docker said", "journalctl -u docker -u containerd -n 20")
    if "permission denied" in docker.runtime.error.lower():
        return advice("Let condor use its socket", "usermod -aG docker condor", RESTART_PEACEFULLY)
    return _RESTART
