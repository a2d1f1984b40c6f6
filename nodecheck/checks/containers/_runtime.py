"""What the checks of Apptainer and Docker share."""

from nodecheck.model.finding import Finding, fail, ok, warn
from nodecheck.probes.host.runtimes import Runtime

RUNTIME_CODES = {
    "broken": "Mend or restart the runtime, or restart the startd so that it is not advertised.",
    "not-offered": "Mend the runtime, or remove it.",
    "timeout": "Mend or restart the runtime.",
}


def judge_runtime(name: str, runtime: Runtime, remedy: str, needed: bool = False) -> Finding:
    if not runtime.error:
        did = "starts a container" if runtime.started_container else "answers"
        return ok(f"{name} {did}", version=runtime.version)
    if runtime.advertised or needed:
        role = "is advertised" if runtime.advertised else "is needed by every job"
        return fail("broken", f"{name} {role}, and does not work: {runtime.error}", remedy)
    summary = f"{name} is installed, and will not be offered: {runtime.error}"
    return warn("not-offered", summary, remedy)
