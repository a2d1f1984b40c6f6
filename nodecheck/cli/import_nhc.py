"""`nodecheck import-nhc`."""

import os

import click

from nodecheck.cli.options import CannotRun
from nodecheck.cli.terminal import show
from nodecheck.model.settings import SettingsError
from nodecheck.model.text import count
from nodecheck.settings.files import MAX_FILE_BYTES, read_as_saved
from nodecheck.settings.nhc.importing import import_settings
from nodecheck.settings.parse import MOST_SITE_CHECKS


@click.command("import-nhc")
@click.argument("file")
def import_nhc(file: str) -> None:
    """Print settings that do what an nhc.conf does.

    A line that cannot be translated becomes a comment that says why, and is counted on stderr.
    NHC's actions, such as restarting a service, are never carried over.
    """
    try:
        conf = read_as_saved(os.path.abspath(file))
    except OSError as error:
        raise CannotRun(f"{file}: {error.strerror}") from None
    except SettingsError as error:
        raise CannotRun(error) from None
    if not 0 < (lines := sum("||" in line for line in conf.splitlines())) <= 2 * MOST_SITE_CHECKS:
        cause = "it has too many lines" if lines else "no line has the form HOSTS || CHECK"
        raise CannotRun(f"{file}: {cause}")
    result = import_settings(conf)
    if len(result.names) > MOST_SITE_CHECKS or len(result.text.encode()) > MAX_FILE_BYTES:
        raise CannotRun(f"{file}: its checks would not fit in one settings file; split it")
    show(result.text)
    tally = f"{count(len(result.names), 'check')} translated, {result.built_in} built in"
    why = "; the comments say why" if result.untranslated else ""
    show(f"{tally}, {result.untranslated} not translated{why}.\n", err=True)
    if result.noted:
        show(f"Read the notes on {count(result.noted, 'check')}.\n", err=True)
