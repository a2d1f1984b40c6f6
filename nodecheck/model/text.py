"""Wording, and the cleaning that keeps text from the machine harmless."""

import re
import shlex
import time
from collections.abc import Iterable

HOLE = "\0"  # in a message, where a name or a number goes
_SECRETS = {
    re.compile(r"(#\d+#\d+#)(\[[^\]]*\]?)?\S*"): r"\1(secret)",  # the session key of a claim id
    re.compile(r"(Create_Process\([^,]*,).+(, \.\.\.\) failed)"): r"\1(arguments)\2",  # of a job
    re.compile(r"(://[^\s/:@]*:)[^\s/]+@"): r"\1(secret)@",  # a password in a URL
    re.compile(r"eyJ[\w-]+\.[\w-]+(\.[\w-]*)?"): "(token)",
    re.compile(r"\b[0-9a-fA-F]{32,}\b"): "(secret)",
    re.compile(
        r"(?i)((?:password|passwd|secret|token|key)\s*=(?![=?!])\s*)(\"[^\"]*\"?|\S+)"
    ): r"\1(secret)",
}


def one_line(text: str, limit: int = 1000) -> str:
    """`text` without line breaks or terminal controls, and cut at `limit` with a mark."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
    text = text.strip()
    return text if len(text) <= limit else f"{text[: limit - 6]} [cut]"


def without_secrets(text: str) -> str:
    for pattern, replacement in _SECRETS.items():
        text = pattern.sub(replacement, text)
    return text


def last_words(printed: str) -> str:
    """The end of what a program printed, fit to quote."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", printed[-2000:])
    lines = [" ".join(line.split()) for line in plain.splitlines() if line.strip()]
    return one_line(without_secrets("; ".join(lines[-3:]))[-300:])


def ending(status: int) -> str:
    return f"killed by signal {-status}" if status < 0 else f"exit status {status}"


def shell(command: str, *words: str) -> str:
    """`command` with each `{}` replaced by one of `words`, which a shell will read as plain."""
    return command.format(*map(_quoted, words))


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode(errors="surrogateescape")) + "'"


def advice(note: str, *commands: str) -> str:
    """A remedy that can be pasted whole: a shell comment, then commands."""
    return "\n".join([f"# {one_line(note)}", *commands])


def size(mib: float) -> str:
    for unit, scale in (("TiB", 1024**2), ("GiB", 1024)):
        if abs(mib) >= 10 * scale:
            return f"{mib / scale:.1f} {unit}"
    return f"{mib:.0f} MiB" if abs(mib) >= 1 else f"{mib * 1024:.0f} KiB"


def duration(seconds: float) -> str:
    for unit, scale in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 1 else f"{seconds:.1f} s"


def moment(seconds: float, exactly: bool = False) -> str:
    """In local time. Another machine may have written the number."""
    local = time.localtime(min(max(0, seconds), 2**35))
    return time.strftime("%Y-%m-%d %H:%M:%S" if exactly else "%Y-%m-%d %H:%M", local)


def count(number: float, noun: str) -> str:
    return f"{number:g} {noun}" if number == 1 else f"{number:g} {noun}s"


def listing(items: Iterable[str], most: int = 6) -> str:
    names = list(items)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0.6)
    return f"; did you mean {nearest[0]}?" if nearest else ""
