"""Tries a drop-in before anyone relies on it: its lines, and its command as the hook's account."""

import subprocess

from nodecheck.condor.dropin import FILE_NAME, GATE, SPOILT_BY_A_QUOTE
from nodecheck.condor.expressions import is_expression
from nodecheck.condor.knobs import Config
from nodecheck.model.facts import NotApplicable
from nodecheck.model.probe import probe
from nodecheck.model.record import Record, replace
from nodecheck.probes.condor.config import dump_of, with_knobs
from nodecheck.probes.condor.config_files import files_in, sites_own_places, texts_of
from nodecheck.probes.condor.tools import BYPASS_FILE
from nodecheck.probes.host.accounts import Identities, as_condor
from nodecheck.system.files import memory_file
from nodecheck.system.permissions import closed_to_jobs


class Draft(Record):
    text: str


class DropinTrial(Record):
    config: Config
    harm: str = ""  # why the startd would not survive it


@probe(deadline=10)
def try_the_dropin(draft: Draft, config: Config) -> DropinTrial:
    """HTCondor's configuration"""
    if not (folders := config.words("LOCAL_CONFIG_DIR")):
        raise NotApplicable("LOCAL_CONFIG_DIR is not set")
    place = f"{folders[-1]}/{FILE_NAME}"
    files = [path for folder in folders[:-1] for path in files_in(folder, config)]
    files += sorted({*files_in(folders[-1], config), place})
    with memory_file("dropin", f"{draft.text}\n") as ours:
        # By another name than the main file's, whose knobs `with_knobs` leaves out.
        files[files.index(place)] = f"/proc/thread-self/fd/{ours}"
        includes = "".join(f"include : {path}\n" for path in (config.main_file, *files))
        with memory_file("all", f"{includes}LOCAL_CONFIG_DIR =\n") as main:
            tried = replace(config, main_file=f"{BYPASS_FILE}{main}")
            if not config.name_without_dns:
                tried = replace(tried, environment={"CONDOR_CONFIG": tried.main_file})
            if (dump := dump_of(tried)).status:
                return DropinTrial(config, f"HTCondor could not read it: {dump.complaint}")
    tried = with_knobs(config, dump)
    tried = replace(tried, sources=tried.sources | sites_own_places(tried, texts_of(config)))
    if is_expression(config.text("START") or "true") and not is_expression(tried.text("START")):
        return DropinTrial(config, f"with the gate, {tried.cite('START')} is no expression")
    if not is_expression(tried.text(GATE)):
        return DropinTrial(config, SPOILT_BY_A_QUOTE)
    return DropinTrial(replace(tried, values={**tried.values, "LOCAL_CONFIG_DIR": folders[-1]}))


class HookCommand(Record):
    words: list[str]


class HookTrial(Record):
    account: str
    complaint: str = ""


@probe(plan=as_condor)
def try_hook_command(command: HookCommand, identities: Identities) -> HookTrial:
    """nodecheck itself"""
    condor = identities.condor.name
    if not identities.can_become(identities.condor):
        closed = closed_to_jobs(command.words[0].rpartition("/")[0])
        return HookTrial(condor, closed and f"{closed} is closed to other accounts")
    try:
        done = subprocess.run([*command.words, "--version"], capture_output=True, text=True)
    except OSError as error:
        return HookTrial(condor, error.strerror or "")
    last_line = done.stderr.strip().rpartition("\n")[2]
    return HookTrial(condor, last_line or f"status {done.returncode}" if done.returncode else "")
