"""A kind of declared check: a program with its arguments. No shell reads them."""

import os

from nodecheck.model.declared import Declared, Form
from nodecheck.model.facts import Unavailable
from nodecheck.model.patterns import lacking, unmet
from nodecheck.model.text import ending, last_words
from nodecheck.probes.site.kind import Sight, Sights, kind
from nodecheck.probes.site.scripts import MAX_OUTPUT_BYTES, run_for_the_site
from nodecheck.probes.site.starting import CANNOT_RUN, NOT_FOUND, path_given_to_env
from nodecheck.system.permissions import writable_by_others
from nodecheck.system.programs import find_program, require_safe_for_root

_MAX_SEARCHED_BYTES = 4 * 1024 * 1024


@kind(
    {"command": Form.COMMAND},
    {"exit_status": Form.NUMBERS, "output": Form.PATTERNS},
    can_hang=True,
    is_slow=True,
)
def command(asked: Declared) -> Sights:
    """With neither option, it is read as a script in checks.d is."""
    name = (words := asked.words["command"])[0]
    patterns, is_judged = asked.words.get("output", ()), "exit_status" in asked or "output" in asked
    for file in asked.files:
        if os.geteuid() == 0 and (weak := writable_by_others(file)):
            raise Unavailable(f"will not run {name} as root: another account can write {weak}")
    if os.path.exists(inner := _started_by_env(words)):
        require_safe_for_root(inner)
    limit = _MAX_SEARCHED_BYTES if patterns else MAX_OUTPUT_BYTES
    wanted = [int(status) for status in asked.words.get("exit_status", ("0",))]
    ran, printed = run_for_the_site(words, limit, wanted)
    if not is_judged or ran.status in {CANNOT_RUN, NOT_FOUND}.difference(wanted):
        yield Sight("", ran=ran)
        return
    if patterns and len(printed.encode()) >= limit:
        raise Unavailable(f"{name} printed more than the limit of {limit >> 20} MiB")
    ended = f"{name} {'was' if ran.status < 0 else 'ended with'} {ending(ran.status)}"
    if ran.status not in wanted:
        instead = f", and not {' or '.join(map(str, wanted))}" if ran.status >= 0 else ""
        said = f": {last_words(ran.output)}" if ran.output else ""
        yield Sight(f"{ended}{instead}{said}", "differs", name, words, ran)
        return
    yield Sight(ended, ran=ran)
    for pattern in unmet(patterns, printed.splitlines()):
        yield Sight(f"what {name} printed {lacking(pattern)}", "differs", pattern, words)


def _started_by_env(words: tuple[str, ...]) -> str:
    """The program in `env NAME=VALUE ... PROGRAM`, as import-nhc writes it."""
    rest = words[1:] if os.path.basename(words[0]) == "env" else ()
    name = next((word for word in rest if "=" not in word and not word.startswith("-")), "")
    return name if "/" in name else find_program(name, *path_given_to_env(words))
