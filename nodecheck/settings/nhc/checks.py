"""For each of NHC's checks, the `[site.NAME]` table that asks the same."""

import getopt
import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from nodecheck.model.patterns import finds, is_negative
from nodecheck.settings.nhc.matching import pattern_after, pattern_for, require_literal
from nodecheck.settings.nhc.numbers import as_size, count_in, integer_in, kib_in
from nodecheck.settings.nhc.words import NEEDS_A_SHELL, PER, Untranslatable

Table = dict[str, Any]  # the key "#" holds notes on how it differs from NHC's check
_NO_ACTION = "NHC also acted on what it found. nodecheck only reports."
_NOT_OF_JOBS = "A job's processes do not count, so that no user can close the node."
_RUN_SECONDS = 30  # what NHC allows for a whole run
_LONGEST_SECONDS = 55  # what the agent can give to one check
_ACTING_PROGRAMS = r"p?kill|killall|reboot|shutdown|halt|poweroff|rm|umount|modprobe|rmmod|(ba)?sh"
_OF_THE_SHELL = {"type", "command", "hash", "cd", "source", ".", "eval", "ulimit", "[[", "!"}
_ACTING_VERBS = {"start", "stop", "restart", "try-restart", "condrestart", "reload", "kill"}
_FILE_TESTS = {
    "b": "block-device",
    "c": "character-device",
    "d": "folder",
    "f": "file",
    "g": "setgid",
    "h": "link",
    "L": "link",
    "k": "sticky",
    "p": "pipe",
    "S": "socket",
    "u": "setuid",
    "r": "readable",
    "w": "writable",
    "x": "executable",
}


class _Options:
    def __init__(self, words: list[str], letters: str) -> None:
        try:
            self.given, self.rest = getopt.getopt(words, letters)
        except getopt.GetoptError as error:
            why = f"its option -{error.opt} has no counterpart, or no value"
            raise Untranslatable(why) from None

    def all(self, letter: str) -> list[str]:
        return [value for option, value in self.given if option == f"-{letter}"]

    def last(self, letter: str) -> str:
        return "".join(self.all(letter)[-1:])

    def has(self, letters: str) -> bool:
        return any(map(self.all, letters))

    def patterns(self, letter: str) -> list[str]:
        return [pattern_for(match) for match in self.all(letter)]

    def policy(self, actions: str, *notes: str) -> Table:
        acted = [_NO_ACTION] if self.has(actions) else []
        return {"severity": "warn" if self.has("0") else "", "#": [*notes, *acted]}


def _size(word: str) -> str:
    return as_size(kib_in(word))


def _between(read: Callable[[str], object], least: str, most: str) -> Table:
    return {end: read(word) for end, word in (("min", least), ("max", most)) if word}


def _share_or(read: Callable[[str], object], word: str) -> object:
    return f"{integer_in(word[:-1])}%" if word.endswith("%") else read(word)


def _installed(key: str, least: str, most: str, slack: str = "") -> Table:
    return {key: _between(_size, least, most or "0"), "slack": _share_or(_size, slack or "0%")}


def _free(key: str, least: str) -> Table:
    note = "This reads the kernel's MemAvailable, where NHC added MemFree, Buffers and Cached."
    return {key: _size(least), "#": [note] if "memory" in key else []}


def _cpuinfo(sockets: str = "", cores: str = "", cpus: str = "") -> Table:
    wanted = {"sockets": sockets, "cores": cores, "cpus": cpus}
    return {key: _between(integer_in, number, number) for key, number in wanted.items()}


def _infiniband(rate: str = "", port: str = "") -> Table:
    if port and ":" not in require_literal(port):
        raise Untranslatable(f"NHC finds no port by its adapter alone; write {port}:1")
    return {
        "infiniband": port or "*",
        "speed": _between("{} Gb/s".format, rate, rate),
        "file": "/sys/class/infiniband_mad/abi_version",  # there while ib_umad is loaded
    }


def _interface(name: str) -> Table:
    return {"link": require_literal(name), "state": "any"}


def _mcelog() -> Table:
    note = "This reads the kernel's count of uncorrected errors since boot, and not mcelog."
    return {"memory_errors": 0, "#": [note]}


def _dmi_match(words: list[str], is_negated: bool = False) -> str:
    """A `!` that is a word of its own asks that no line matches."""
    if words[:1] == ["!"]:
        words, is_negated = words[1:], True
    if is_negative(match := " ".join(words)):
        raise Untranslatable("there, NHC passes if any line does not match; put a space after !")
    return f"!{match}" if is_negated else match


def _dmi(*words: str) -> Table:
    options = _Options(list(words), "!nt:")
    match, section = _dmi_match(options.rest, options.has("!n")), options.last("t")
    if not section:
        return {"dmi": pattern_for(match)}
    if not re.fullmatch(r"[\w -]*[A-Za-z][\w -]*", section):
        raise Untranslatable('name its section in words, as in -t "Memory Device"')
    return {"dmi": [f"{section}: *", pattern_after(f"{section}: ", match)]}


def _raw_dmi(*words: str) -> Table:
    pattern = pattern_for(_dmi_match(list(words)))
    return {"command": ["dmidecode"], "output": pattern, "as_root": True}


def _mount_point(word: str) -> str:
    if os.path.normpath(word) != word:
        raise Untranslatable(f"NHC finds no mount at {word}; write {os.path.normpath(word)}")
    return require_literal(word)


def _mount_options(match: str) -> str:
    """NHC holds it against the whole list alone, and `options` against each option too."""
    is_unanchored = re.fullmatch(r"!?(\*.*\*|/(\(\^\|,\))?[^^$]*(\((,\|\$|\$\|,)\))?/)", match)
    return pattern_for(match) if is_unanchored else pattern_after("r[ow],", match)


def _mount(mode: list[str], *words: str) -> Table:
    if words and words[0].startswith("/"):  # the older form, whose options give way to the mode
        point, *others = words
        named = zip(("-s", "-t") if mode else ("-s", "-t", "-o"), others)
        words = (*(word for pair in named if pair[1] for word in pair), "-f", point)
    options = _Options(list(words), "0rE:F:O:e:f:o:s:t:")
    for patterns in map(options.all, "st"):
        if sum(not is_negative(pattern) for pattern in patterns) > 1:
            raise Untranslatable("it asks for two types or two sources at once")
    return {
        "mount": list(map(_mount_point, (*options.all("f"), *options.all("F"), *options.rest))),
        "type": options.patterns("t"),
        "source": options.patterns("s"),
        "options": [*mode, *map(_mount_options, options.all("o"))],
        **options.policy("reE"),
    }


def _room(key: str, point: str, *amounts: str) -> Table:
    """NHC passes where nothing is mounted, as `file_systems` does."""
    first, second = (*amounts, "", "")[:2]
    number_in, write = (count_in, int) if "inodes" in key else (kib_in, as_size)
    bound: object
    if not any(amounts):
        raise Untranslatable("it gives no amount")
    if key in ("size", "inodes"):
        bound = _between(lambda word: write(number_in(word)), first, second)
    else:
        # Of what is used, NHC fails at the limit itself, with the share rounded up as df does.
        margin = 1 if key.startswith("used") else 0
        is_a_share = first.endswith("%")
        limit = (integer_in(first[:-1]) if is_a_share else number_in(first)) - margin
        bound = f"{limit}%" if is_a_share else write(limit)
    return {"file_systems": _mount_point(point), key: bound}


def _file_test(*words: str) -> Table:
    """Its tests and its paths may come in any order."""
    letters = [word[1:] for word in words if word.startswith("-")]
    paths = [word for word in words if not word.startswith("-")]
    if any(re.search(r"""[\s$`'"\\|&;<>(){}]""", path) for path in paths):
        raise Untranslatable("NHC gives its paths to the shell a second time")
    if sorted(letters) == ["!", "e"] and len(paths) == 1:
        return {"file": paths, "exists": False}
    if unknown := [one for one in letters if one not in (*_FILE_TESTS, *"aesOG")]:
        raise Untranslatable(f"its option -{unknown[0]} has no counterpart")
    if not letters:
        raise Untranslatable("it names no test")
    # Only the test for a link looks at the link itself.
    of_the_link = {"h", "L"}.intersection(letters)
    return {
        "file": paths,
        "is": list(dict.fromkeys(_FILE_TESTS[one] for one in letters if one in _FILE_TESTS)),
        "follow_links": True if of_the_link and of_the_link != set(letters) else "",
        "file_size": "1 B" if "s" in letters else "",
        "owner": "0" if "O" in letters else "",
        "group": "0" if "G" in letters else "",
    }


def _file_stat(*words: str) -> Table:
    options = _Options(list(words), "G:M:T:U:g:m:n:o:t:u:")
    if (options.has("U") and options.has("u")) or (options.has("G") and options.has("g")):
        raise Untranslatable("it asks for an owner or a group both by name and by number")
    major, minor = (integer_in(word) if word else "*" for word in map(options.last, "tT"))
    return {
        "file": options.rest,
        "follow_links": False,
        "mode": _mode(options.last("m")),
        "mode_includes": _mode(options.last("M")),
        "owner": require_literal(options.last("U") or options.last("u")),
        "group": require_literal(options.last("G") or options.last("g")),
        "device": f"{major}:{minor}" if options.has("tT") else "",
        "age": _between(lambda word: f"{integer_in(word)} s", options.last("o"), options.last("n")),
    }


def _mode(word: str) -> str:
    if re.fullmatch("[1-7][0-7]+", word):
        raise Untranslatable(f"NHC reads the mode {word} as a decimal number; write 0{word}")
    return word and f"0{integer_in(word):03o}"


def _file_contents(path: str, *matches: str) -> Table:
    """To NHC, a file that is not there has no lines."""
    return {
        "file": path,
        "contains": list(map(pattern_for, matches)),
        "may_be_missing": all(map(is_negative, matches)) or "",
    }


def _service(*words: str) -> Table:
    options = _Options(list(words), "0E:SVcd:e:fkm:rsu:v")
    if not options.rest:
        raise Untranslatable("it names no service")
    match = options.last("m") or f"*{options.last('d') or ' '.join(options.rest)}"
    if is_negative(match):
        raise Untranslatable("its pattern is a negative one")
    key = "command_line" if options.has("f") else "started_as"
    table = {key: pattern_for(match), "user": pattern_for(options.last("u"))}
    if options.has("skE"):
        return {**table, "running": False, **options.policy("skE", _NOT_OF_JOBS)}
    return {**table, **options.policy("Srce")}


def _anywhere_in_the_command_line(command: str, arguments: str) -> str:
    return pattern_for(f"*{command} {arguments}*" if arguments else f"*{command}*")


def _daemon(command: str, owner: str = "", arguments: str = "") -> Table:
    if owner.isdecimal():
        raise Untranslatable("there, NHC knows an account only by its name")
    pattern = _anywhere_in_the_command_line(command, arguments)
    return {"command_line": pattern, "user": require_literal(owner)}


def _blacklist(command: str, owner: str = "", arguments: str = "") -> Table:
    if owner.removeprefix("!").isdecimal():
        raise Untranslatable("there, NHC knows an account only by its name")
    pattern = _anywhere_in_the_command_line(command, arguments)
    user = pattern_for(owner)
    return {"command_line": pattern, "user": user, "running": False, "#": [_NOT_OF_JOBS]}


def _load(*limits: str) -> Table:
    def below(limit: str) -> object:
        """NHC fails at the limit itself. The kernel gives the load in hundredths."""
        number, _, processor = limit.partition(PER)
        return f"{number} per {processor}" if processor else round(integer_in(number) - 0.01, 2)

    keys = ("load", "load_5min", "load_15min")
    return {key: below(limit) for key, limit in zip(keys, limits) if limit}


def _command_status(*words: str) -> Table:
    options = _Options(list(words), "C:r:t:")
    if options.rest and re.fullmatch(r"(check|nhc)_\w+", options.rest[0]):
        raise Untranslatable(f"{options.rest[0]} may be a function of NHC's; give a program's path")
    return _command(options.rest, options)


def _command_output(*words: str) -> Table:
    options = _Options(list(words), "C:M:e:m:r:t:")
    return _command(options.last("e").split() or options.rest, options)


def _dmesg(*words: str) -> Table:
    options = _Options(list(words), "M:e:m:r:t:")
    return _command(options.last("e").split() or ["dmesg"], options)


def _command(command: list[str], options: _Options) -> Table:
    program = os.path.basename(command[0]) if command else ""
    if re.fullmatch(_ACTING_PROGRAMS, program) or not _ACTING_VERBS.isdisjoint(command):
        raise Untranslatable(f"{program} may change the node; if it only looks, add it by hand")
    if program in _OF_THE_SHELL:
        raise Untranslatable(NEEDS_A_SHELL)
    if not 0 < (seconds := integer_in(options.last("t") or "5")) <= _LONGEST_SECONDS:
        raise Untranslatable(f"a check can be given from 1 to {_LONGEST_SECONDS} s, not {seconds}")
    for pattern in (patterns := options.patterns("m")):
        if finds(pattern, [""]):
            raise Untranslatable(f"{pattern} matches an empty line, which NHC adds to any output")
    return {
        "command": command,
        "exit_status": integer_in(options.last("r") or "0"),
        "output": patterns,
        "timeout": seconds,
        "as_root": True,
    }


def _ping(*words: str) -> Table:
    options = _Options(list(words), "I:W:c:i:s:t:w:")
    if len(options.rest) != 1:
        raise Untranslatable("give each host that it pings a line of its own")
    given = {"-c": "1", "-t": "2", "-w": "1", **dict(options.given)}
    arguments = (word for pair in given.items() if pair[1] for word in pair)
    command = ["ping", "-q", "-n", *arguments, *options.rest]
    return {"command": command, "exit_status": 0, "timeout": _RUN_SECONDS, "as_root": True}


def _socket(*words: str) -> Table:
    options = _Options(list(words), "0ae:n:l:p:s:")
    port = re.fullmatch(r"(?:\*|0\.0\.0\.0):([0-9]+)", options.last("l"))
    is_of_a_listener = options.last("p") in ("tcp", "tcp*") and options.last("s") == "LISTEN"
    if not port or not is_of_a_listener or options.rest:
        raise Untranslatable("only a TCP port that listens has a counterpart")
    note = "Any local address counts, of IPv4 or IPv6."
    return {"port": int(port[1]), **options.policy("e", note)}


TRANSLATIONS: dict[str, Callable[..., Table]] = {
    "check_hw_cpuinfo": _cpuinfo,
    "check_hw_physmem": partial(_installed, "memory"),
    "check_hw_swap": partial(_installed, "swap"),
    "check_hw_mem": partial(_installed, "memory_and_swap"),
    "check_hw_physmem_free": partial(_free, "free_memory"),
    "check_hw_swap_free": partial(_free, "free_swap"),
    "check_hw_mem_free": partial(_free, "free_memory_and_swap"),
    "check_hw_ib": _infiniband,
    "check_hw_gm": lambda name: {**_interface(name), "module": "gm"},
    "check_hw_eth": _interface,
    "check_hw_mcelog": _mcelog,
    "check_dmi_data_match": _dmi,
    "check_dmi_raw_data_match": _raw_dmi,
    "check_fs_mount": partial(_mount, []),
    "check_fs_mount_rw": partial(_mount, ["rw"]),
    "check_fs_mount_ro": partial(_mount, ["ro"]),
    "check_fs_size": partial(_room, "size"),
    "check_fs_free": partial(_room, "free"),
    "check_fs_used": partial(_room, "used"),
    "check_fs_inodes": partial(_room, "inodes"),
    "check_fs_ifree": partial(_room, "free_inodes"),
    "check_fs_iused": partial(_room, "used_inodes"),
    "check_file_test": _file_test,
    "check_file_stat": _file_stat,
    "check_file_contents": _file_contents,
    "check_ps_service": _service,
    "check_ps_daemon": _daemon,
    "check_ps_blacklist": _blacklist,
    "check_ps_loadavg": _load,
    "check_cmd_output": _command_output,
    "check_cmd_status": _command_status,
    "check_cmd_dmesg": _dmesg,
    "check_net_ping": _ping,
    "check_net_socket": _socket,
}
BUILT_IN = dict.fromkeys(("check_nv_healthmon", "check_nvsmi_healthmon"), "the gpu checks")
_REASONS = {
    r"check_ps_(unauth_users|userproc_lineage)": "it needs the job files of PBS or Slurm",
    r"check_ps_(cpu|mem|physmem|time)": "it limits jobs' processes, as HTCondor's own policy does",
    r"check_moab_\w+": "it is about Moab or TORQUE",
    r"check_\w+": "nodecheck has no counterpart; put it in a script in checks.d",
    r"exit|return|nhcmain_finish": "NHC stops here, but later tables hold on these hosts too",
    r"\w+=.*": "it sets a variable for one command; set it on a line of its own",
    r".*": "it is a shell command, which may change the node; a check belongs in checks.d",
}


def table_for(name: str, *arguments: str) -> Table:
    """Raises Untranslatable."""
    if name not in TRANSLATIONS:
        reasons = (why for form, why in _REASONS.items() if re.fullmatch(form, name, re.S))
        raise Untranslatable(next(reasons))
    if name != "check_ps_loadavg" and any(PER in word for word in arguments):
        raise Untranslatable("only a load can depend on the number of CPUs; write the number")
    try:
        table = TRANSLATIONS[name](*arguments)
    except ValueError as error:  # of a pattern
        raise Untranslatable(str(error)) from None
    except TypeError:
        raise Untranslatable("it has too few arguments, or too many") from None
    return {key: value for key, value in table.items() if value not in ("", [], {})}
