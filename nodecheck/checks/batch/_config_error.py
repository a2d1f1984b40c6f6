"""The remedy for a line that the blahp cannot read."""

from nodecheck.model.text import advice, shell
from nodecheck.probes.condor.blahp import ConfigError


def advice_for_config(error: ConfigError) -> str:
    edit = "${EDITOR:-vi} " + shell("+{} {}", str(error.line), error.path)
    return advice("Keep to plain name=value lines", edit)
