"""`nodecheck snapshot` and `nodecheck replay`."""

import os
import time
from typing import Any

import click

from nodecheck.cli.checking import exit_status, strict_option, verbose_option
from nodecheck.cli.options import CannotRun, Failed, format_option, request_from, run_options
from nodecheck.cli.terminal import show, status_line
from nodecheck.gather.scheduler import USUAL_TIMEOUT
from nodecheck.model import wire
from nodecheck.model.facts import fact_in
from nodecheck.model.history import History
from nodecheck.model.report import Report
from nodecheck.model.request import Mode, Request
from nodecheck.model.text import listing, moment, one_line
from nodecheck.node.periodic import with_settings
from nodecheck.node.snapshots import replay_snapshot, take
from nodecheck.outputs import history as history_page
from nodecheck.outputs import json, text
from nodecheck.outputs.layout import page, wrapped
from nodecheck.snapshot.form import MAX_BYTES, Snapshot, disagreements, snapshot_in
from nodecheck.system import debug
from nodecheck.system.archives import read_unpacked, write_packed
from nodecheck.system.limits import TooMuchWork, limited

_CPU_SECONDS, _MEMORY_BYTES = 10, 2**30


@click.command()
@click.argument("file")
@click.option("--mask", is_flag=True, help="Replace host names, addresses and accounts.")
@run_options(USUAL_TIMEOUT)
def snapshot(file: str, mask: bool, config: str, **choices: Any) -> None:
    """Save what the checks see, to send for help.

    FILE is JSON, gzipped if its name ends in .gz; - is standard output. It has the facts, the
    findings, versions and the ends of HTCondor's logs. Of free text, it keeps only the names and
    the messages that are known to be harmless.
    """
    try:
        request = request_from(Mode.MANUAL, config, **choices)
    except CannotRun:  # the mistake in the settings may be what the question is about
        request = with_settings(Request(Mode.MANUAL, **choices), config)
    with status_line() as line:
        taken, changed = take(request, mask, line.waiting)
    if len(data := wire.encode(taken, indent=1)) > MAX_BYTES:
        raise Failed(f"it would be over {MAX_BYTES >> 20} MiB; use --only or --skip")
    try:
        write_packed(file, data)
    except OSError as error:
        reason = f"cannot write {file}: {error.strerror}. With - for FILE, it needs no disk"
        raise Failed(reason) from None
    names = "Hosts, addresses and accounts are masked" if mask else "--mask hides names too"
    _tell(f"Saved. Text that is not known to be harmless is hidden. {names}.")
    if changed:
        _tell(f"What is hidden changes the result of {listing(changed)} in a replay.")


@click.command()
@click.argument("file")
@click.option("--logs", is_flag=True, help="Show its recent history and the logs instead.")
@strict_option
@format_option("text", "json")
@verbose_option
def replay(file: str, logs: bool, strict: bool, form: str, verbose: bool) -> None:
    """Judge a snapshot again, on any machine.

    FILE is read as data: nothing in it is run. The exit status is that of the report, or 2 if the
    file cannot be used.
    """
    try:
        with limited(_CPU_SECONDS, _MEMORY_BYTES):
            taken = snapshot_in(read_unpacked(file, MAX_BYTES))
            _use_its_time_zone(taken)
            report, facts = replay_snapshot(taken)
            if logs:
                shown = _history_and_logs(taken, report, fact_in(facts, History()))
            else:
                shown = json.render(report) if form == "json" else text.render(report, verbose)
            versions = ", ".join(" ".join(pair) for pair in taken.versions.items())
            _tell(f"Taken on {report.host} at {moment(report.time)}, with {versions}.")
    except TooMuchWork:
        raise CannotRun(f"{file}: it takes more time or memory than any node's") from None
    except OSError as error:
        raise CannotRun(f"{file}: {error.strerror}") from None
    except Exception as error:  # facts that no probe would give can upset any code
        debug.note("the snapshot could not be judged", debug.traceback())
        cause = error if type(error) is ValueError else f"it is damaged ({error!r})"
        raise CannotRun(one_line(f"{file}: {cause}", 400)) from None
    if changed := disagreements(taken.findings, report):
        _tell(f"The node itself found otherwise, for {listing(changed)}.")
    show(shown)
    raise click.exceptions.Exit(exit_status(report, strict))


def _tell(words: str) -> None:
    show(page([wrapped(words, "dim", indent="")]), err=True)


def _use_its_time_zone(taken: Snapshot) -> None:
    """Times then read as they do in its logs."""
    hours, minutes = divmod(abs(taken.utc_offset) // 60, 60)
    os.environ["TZ"] = f"NODE{'-' if taken.utc_offset > 0 else '+'}{hours % 24}:{minutes:02}"
    time.tzset()


def _history_and_logs(taken: Snapshot, report: Report, history: History) -> str:
    since = report.time - 86400
    parts = [history_page.as_text(report.host, report.time, history.distinct, since, history.began)]
    for path, lines in taken.logs.items():
        parts.append("".join(f"{one_line(line, 4000)}\n" for line in (f"==> {path} <==", *lines)))
    return "\n".join(parts)
