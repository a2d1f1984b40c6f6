import re

from nodecheck.checks._gaps import unanswered
from nodecheck.condor.knobs import Config
from nodecheck.model.check import check
from nodecheck.model.facts import Attempt, NoAnswer
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.kinds import ALL
from nodecheck.model.text import advice, listing
from nodecheck.probes.condor.config import DumpFailure

_CODES = {
    "syntax-error": "Mend the line that the summary names, until condor_config_val LOG answers."
}


@check("config.syntax", _CODES, blocks=ALL)
def configuration_parses(config: Attempt[Config], failure: Attempt[DumpFailure]) -> Finding:
    """HTCondor can read its configuration.

    Running daemons outlive a broken file, but each job's starter reads it afresh and dies.
    """
    if not isinstance(config, NoAnswer):
        source = f"; the startd told the knobs of {listing(config.unreadable, 2)}"
        return ok(f"{config.main_file} parses" + (source if config.unreadable else ""))
    if isinstance(failure, DumpFailure) and _is_the_files_fault(failure):
        remedy = advice("Mend that line; this tells when it is right", "condor_config_val LOG")
        return fail("syntax-error", config.reason, remedy)
    return unanswered(config)


def _is_the_files_fault(failure: DumpFailure) -> bool:
    """Not if a file may be named after the host's DNS name, or be there for root alone."""
    runs_a_program = re.search(r"(?i)denied|command|pipe|\|", failure.errors)
    needs_root = not failure.as_root and (runs_a_program or failure.main_file_is_closed)
    return failure.status > 0 and not failure.without_dns and not needs_root
