"""Why a program that a knob names would not run."""

from nodecheck.condor.knobs import Config
from nodecheck.model.finding import Finding, left_to_root
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.executables import Obstacle

OBSTACLE_CODES = {
    "missing": "Install the program, or remove the knob.",
    "not-executable": "Make the program readable and executable for all.",
    "closed-folder": "Let all accounts enter the folders that lead to it.",
    "noexec": "Remount its file system without noexec.",
    "windows-line-ends": "Convert the script to Unix line ends.",
    "no-interpreter": "Install the interpreter, or mend the #! line.",
    "no-shebang": "Begin the script with a #! line.",
}


def obstructed(config: Config, knob: str, obstacle: Obstacle, effect: str) -> tuple[str, str, str]:
    """The code, the summary and the remedy."""
    code, what, remedy = _explained(config, knob, obstacle)
    return code, f"{config.cite(knob)} {what}, so {effect}", remedy


def out_of_sight(config: Config, knob: str) -> Finding:
    return left_to_root(f"needs root: this account cannot reach {config.text(knob)}")


def _explained(config: Config, knob: str, obstacle: Obstacle) -> tuple[str, str, str]:
    path, detail = config.text(knob), obstacle.detail
    if obstacle.kind == "missing":
        remedy = config.advise_edit(knob, "Install it, or remove the knob")
        return "missing", "does not exist", remedy
    if obstacle.kind == "mode":
        return "not-executable", "is not executable for its account", shell("chmod a+rx {}", path)
    if obstacle.kind == "closed":
        remedy = shell("chmod a+x {}", detail)
        return "closed-folder", f"is behind {detail}, which is closed", remedy
    if obstacle.kind == "noexec":
        return "noexec", "is on a noexec mount", shell("mount -o remount,exec {}", detail)
    if detail.endswith("\r"):
        return "windows-line-ends", "has Windows line ends", shell("sed -i 's/\\r$//' {}", path)
    if detail:
        remedy = advice(f"Install {detail}, or mend the #! line")
        return "no-interpreter", f"needs {detail}, which is missing", remedy
    return "no-shebang", "has no #! line", shell("sed -i '1i #!/bin/sh' {}", path)
