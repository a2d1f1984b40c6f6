from nodecheck.checks.batch._config_error import advice_for_config
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.probes.condor.blahp import Blahp

_CODES = {"unreadable": "Keep the file to plain name=value lines."}


@check("batch.config", _CODES)
def blahp_configuration_parses(blahp: Blahp) -> Finding:
    """The blahp's configuration suits both of its readers.

    A shell reads it, and so do the Python status scripts, which know only `name=value`.
    """
    if error := blahp.config_error:
        return fail("unreadable", str(error), advice_for_config(error)).about(error.path)
    return ok(f"{blahp.config_file} parses")
