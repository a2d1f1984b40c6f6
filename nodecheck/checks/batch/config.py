from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.blahp import Blahp, ConfigError

_CODES = {"unreadable": "Keep the file to plain name=value lines."}


@check("batch.config", _CODES)
def blahp_configuration_parses(blahp: Blahp) -> Finding:
    """The blahp's configuration suits both of its readers.

    A shell reads it, and so do the Python status scripts, which know only `name=value`.
    """
    if error := blahp.config_error:
        return fail("unreadable", str(error), advice_for_config(error)).about(error.path)
    return ok(f"{blahp.config_file} parses")


def advice_for_config(error: ConfigError) -> str:
    edit = "${EDITOR:-vi} " + shell("+{} {}", str(error.line), error.path)
    return advice("Keep to plain name=value lines", edit)
