"""A host that passes jobs to PBS or Slurm can follow them there."""

from nodecheck.engine.check import Findings, check, unanswered
from nodecheck.engine.probe import Each, NoAnswer
from nodecheck.probes.blahp import COMMANDS, Blahp, StatusAnswer
from nodecheck.report import Finding, fail, ok
from nodecheck.text import advice, listing, shell


@check("batch.config")
def blahp_configuration_parses(blahp: Blahp) -> Finding:
    """The blahp's configuration suits both of its readers.

    A shell reads it, and so do the Python status scripts, which know only `name=value`.
    """
    if blahp.config_error:
        return fail(blahp.config_error, _plain_values(blahp))
    return ok(f"{blahp.config_file} parses")


@check("batch.commands", behind=("batch.config",))
def batch_commands_are_found(blahp: Blahp) -> Findings:
    """The batch system's commands are where the blahp looks.

    It looks in `pbs_binpath` or `slurm_binpath`, and on a daemon's PATH, not a login shell's.
    """
    for system in blahp.systems:
        if system.missing:
            where = f"in {system.binpath} or " if system.binpath else ""
            note = f"Set {system.name}_binpath to the folder that holds them"
            remedy = advice(note, "${EDITOR:-vi} " + shell("{}", blahp.config_file))
            yield fail(f"{listing(system.missing)} is not {where}on a daemon's PATH", remedy)
        else:
            yield ok(f"{listing(COMMANDS[system.name])} found")


@check("batch.status", behind=("batch.config", "batch.commands"))
def status_script_works(blahp: Blahp, answers: Each[StatusAnswer]) -> Findings:
    """The blahp's status script works, for this account or the one that --user names.

    When it does not, jobs are submitted and then held with "Error parsing classad or job not
    found". The finding gives the message that the blahp throws away.
    """
    for answer in answers.values():
        if isinstance(answer, NoAnswer):
            yield unanswered(answer)
        elif answer.error:
            yield explain_status_error(blahp, answer)
        else:
            yield ok(f"{answer.command[0]} works for {answer.account}")


def explain_status_error(blahp: Blahp, answer: StatusAnswer) -> Finding:
    script, job = answer.command
    system = next((one for one in blahp.systems if job.startswith(f"{one.name}/")), None)
    summary = f"{script.rpartition('/')[2]} fails for {answer.account}: {answer.error}"
    absent = [
        one
        for one in (*COMMANDS["pbs"], *COMMANDS["slurm"])
        if f"directory: '{one}'" in answer.error
    ]
    if "readfp" in answer.error:
        mend = shell("sed -i s/self.readfp/self.read_file/ {}", f"{blahp.scripts}/blah.py")
        remedy = advice("This Python has no readfp: upgrade HTCondor, or as root", mend)
    elif blahp.config_error:
        summary, remedy = f"{summary}; see {blahp.config_error}", _plain_values(blahp)
    elif absent and system and system.binpath and absent[0] not in system.missing:
        summary += f"; this version ignores {system.name}_binpath"
        link = shell("ln -s {} /usr/local/bin", f"{system.binpath.rstrip('/')}/{absent[0]}")
        remedy = advice("As root, put it on a daemon's PATH", link)
    elif "qstat failed with exit code 2" in answer.error:
        mend = shell("sed -i 's/^pbs_pro=.*/pbs_pro=yes/' {}", blahp.config_file)
        remedy = advice("PBS Pro rejects the option -1; if that is what you run, as root", mend)
    else:
        remedy = advice("Mend that; this shows when it works", shell("{} {}", script, job))
    return fail(summary, remedy)


def _plain_values(blahp: Blahp) -> str:
    path, _, rest = blahp.config_error.partition(", line ")
    edit = "${EDITOR:-vi} " + shell("+{} {}", rest.partition(":")[0], path)
    return advice("Keep to plain name=value lines", edit)
