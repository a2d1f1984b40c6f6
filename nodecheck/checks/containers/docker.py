from nodecheck.checks._gaps import unanswered
from nodecheck.checks.containers._runtime import RUNTIME_CODES, judge_runtime
from nodecheck.condor.knobs import RESTART_PEACEFULLY
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Finding
from nodecheck.model.kinds import CONTAINER
from nodecheck.model.text import advice
from nodecheck.probes.host.containers import Docker


@check("containers.docker", RUNTIME_CODES, blocks=CONTAINER)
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
    return judge_runtime("Docker", docker.runtime, remedy)
