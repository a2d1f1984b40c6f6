from nodecheck.checks._gaps import unanswered
from nodecheck.checks.batch.config import advice_for_config
from nodecheck.model.check import Findings, check
from nodecheck.model.facts import Each, NoAnswer
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.blahp import COMMANDS, Blahp, StatusAnswer

_CODES = {
    "python-too-new": "Upgrade HTCondor, or replace readfp by read_file in blah.py.",
    "bad-config": "Keep the blahp's configuration to plain name=value lines.",
    "binpath-ignored": "Link the batch system's commands into /usr/local/bin.",
    "pbs-pro": "If you run PBS Pro, set pbs_pro=yes in the blahp's configuration.",
    "script-fails": "Run the status script by hand, and mend what it reports.",
}


@check("batch.status", _CODES, behind=("batch.config", "batch.commands"))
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
    commands = (*COMMANDS["pbs"], *COMMANDS["slurm"])
    absent = [one for one in commands if f"directory: '{one}'" in answer.error]
    if "readfp" in answer.error:
        mend = shell("sed -i s/self.readfp/self.read_file/ {}", f"{blahp.scripts}/blah.py")
        code = "python-too-new"
        remedy = advice("This Python has no readfp: upgrade HTCondor, or as root", mend)
    elif blahp.config_error:
        summary += f"; see {blahp.config_error}"
        code, remedy = "bad-config", advice_for_config(blahp.config_error)
    elif absent and system and system.binpath and absent[0] not in system.missing:
        summary += f"; this version ignores {system.name}_binpath"
        link = shell("ln -s {} /usr/local/bin", f"{system.binpath.rstrip('/')}/{absent[0]}")
        code, remedy = "binpath-ignored", advice("As root, put it on a daemon's PATH", link)
    elif "qstat failed with exit code 2" in answer.error:
        mend = shell("sed -i 's/^pbs_pro=.*/pbs_pro=yes/' {}", blahp.config_file)
        code = "pbs-pro"
        remedy = advice("PBS Pro rejects the option -1; if that is what you run, as root", mend)
    else:
        code = "script-fails"
        remedy = advice("Mend that, until this passes", shell("{} {}", script, job))
    return fail(code, summary, remedy).about(script)
