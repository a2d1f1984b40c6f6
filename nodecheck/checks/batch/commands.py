from nodecheck.model.check import Findings, check
from nodecheck.model.finding import fail, ok
from nodecheck.model.text import advice, listing, shell
from nodecheck.probes.condor.blahp import COMMANDS, Blahp

_CODES = {"missing": "Set pbs_binpath or slurm_binpath to the folder that holds the commands."}


@check("batch.commands", _CODES, behind=("batch.config",))
def batch_commands_are_found(blahp: Blahp) -> Findings:
    """The batch system's commands are where the blahp looks.

    It looks in `pbs_binpath` or `slurm_binpath`, and on a daemon's PATH, not a login shell's.
    """
    for system in blahp.systems:
        if system.missing:
            where = f"in {system.binpath} or " if system.binpath else ""
            note = f"Set {system.name}_binpath to the folder that holds them"
            remedy = advice(note, "${EDITOR:-vi} " + shell("{}", blahp.config_file))
            summary = f"{listing(system.missing)} is not {where}on a daemon's PATH"
            yield fail("missing", summary, remedy).about(*system.missing)
        else:
            yield ok(f"{listing(COMMANDS[system.name])} found")
