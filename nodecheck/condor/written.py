"""Knobs as they are written, before expansion: ours, and those of the running startd."""

import re
from collections.abc import Callable

from nodecheck.model.record import Record, replace
from nodecheck.model.request import StartdConfig

# A startd keeps these as they were when it began.
KEPT_FROM_THE_START = re.compile(r"(\w+\.)?(SLOT\d+_)?EXECUTE")
# A knob that has one of these in it depends on the reader's account, or on its environment.
OF_THE_ACCOUNT = r"(?i)\$\((USERNAME|REAL_UID|REAL_GID)\)"
OF_THE_READER = rf"{OF_THE_ACCOUNT}|\$ENV\("
NO_PLACE = "<Default>"
_NAME = r"[\w.+/:-]+"
# A value that got line breaks from another knob is printed as it is, and ends at its place.
_MORE_LINES = rf"(?:\n(?! #|{_NAME} @?=).*)+(?=\n # at: )"
ENTRY = rf"^({_NAME}) (?:= ?(.*(?:{_MORE_LINES})?)|@=(\w+)\n((?s:.*?))\n?@\3)"
_IN_A_SUMMARY = rf"(?m){ENTRY}$|^# from (.*)"
_IN_A_DUMP = (
    rf"(?m){ENTRY}$(?:\n # at: (?!<De)(.*)\n # raw: (.*(?:\n #  .*)*)(?:\n # default: (.*))?)?"
)


class Written(Record):
    text: str
    place: str  # its file, or a word in angle brackets
    default: str = ""


class Difference(Record):
    startds: Written
    places: list[str]  # that set it, for us or for the startd


def in_summary(output: str) -> dict[str, Written]:
    """Of `condor_config_val -summary`, which lists the knobs that differ from their defaults."""
    knobs, place = {}, ""
    for name, line, _, lines, heading in re.findall(_IN_A_SUMMARY, output):
        place = heading or place
        if name and not name.startswith("ANCESTOR_"):
            knobs[name.upper()] = Written(line or lines, place)
    return knobs


def as_told(word: StartdConfig) -> dict[str, Written]:
    knobs = in_summary(word.summary)
    return knobs | {name: replace(knobs[name], text=text) for name, text in word.expanded.items()}


def in_dump(output: str) -> dict[str, Written]:
    """Of `condor_config_val -dump -verbose`: those that a file or a variable sets."""
    return {
        name.upper(): Written(text.replace("\n #", "\n"), place.partition(", line ")[0], default)
        for name, *_, place, text, default in re.findall(_IN_A_DUMP, output)
        if place and not name.startswith("ANCESTOR_")
    }


def differences(
    ours: dict[str, Written], startds: dict[str, Written], prefixes: tuple[str, ...]
) -> dict[str, Difference]:
    """What the startd has otherwise than we read it."""
    found = {}
    for name in sorted(ours.keys() | startds.keys()):
        mine, its = ours.get(name), startds.get(name)
        is_masked = any(prefix + name in startds for prefix in prefixes)  # it tells only that one
        # It keeps secrets, and leaves out a prefixed knob that has the plain one's default.
        is_untold = not its and (name.startswith("SEC_") or "." in name)
        is_asked_for = not its and ours[name].place.startswith("<Environment")  # by our caller
        truth = its or Written(ours[name].default, NO_PLACE)
        is_same = mine and _is_same(mine.text, truth.text)
        if not (is_masked or is_untold or is_asked_for or is_same):
            found[name] = Difference(truth, [one.place for one in (mine, its) if one])
    return found


def corrections(
    differing: dict[str, Difference], is_edited: Callable[[str], bool]
) -> dict[str, Written]:
    """A file edited since the startd read it stands, because each starter reads it afresh."""
    return {
        name: one.startds
        for name, one in differing.items()
        if not any(map(is_edited, one.places)) or KEPT_FROM_THE_START.fullmatch(name)
    }


def _is_same(one: str, other: str) -> bool:
    return one.split() == other.split() or one.lower() == other.lower() in ("true", "false")
