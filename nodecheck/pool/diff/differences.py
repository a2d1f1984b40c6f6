"""What the suspect's probe saw otherwise than the good nodes' did. No I/O."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.pool.diff.topics import TOPICS, Topic
from nodecheck.pool.diff.view import TROUBLE, NodeView, mask_for

Mask = Callable[[str], str]
_OF_A_MOUNT = ("mount-state", "mount-access", "mount-options")


class Mismatch(Record):
    topic: str
    key: str
    bad: Optional[str]  # None if it is not there
    good: Optional[str]

    @property
    def is_a_loss(self) -> bool:
        return _is_troubled(self.bad) and not _is_troubled(self.good)

    @property
    def is_a_gain(self) -> bool:
        return _is_troubled(self.good) and not _is_troubled(self.bad)


def differences_of(bad: NodeView, good: Sequence[NodeView]) -> list[Mismatch]:
    mask = mask_for([bad, *good])
    found = [one for name in TOPICS for one in _within(name, bad, good, mask)]
    found += _sick_mounts_of_its_own(bad, good)
    automounted = [point for one in (bad, *good) for point in one.of("automount")]
    found = [one for one in found if not _comes_and_goes(one, automounted)]
    if len(good) < 2:  # then nothing shows which files are each node's own
        found = [one for one in found if one.topic != "etc-content"]
    return _without_echoes(found)


def _within(name: str, bad: NodeView, good: Sequence[NodeView], mask: Mask) -> Iterator[Mismatch]:
    topic, views = TOPICS[name], (bad, *good)
    keys = {mask(key): key for one in reversed(views) for key in one.of(name)}
    values = [{mask(key): value for key, value in one.of(name).items()} for one in views]
    has_listed = [bool(topic.absent) and one.has_listed(name) for one in views]
    for masked, key in keys.items():
        own, *others = (
            [told.get(masked)] if masked in told or is_whole else []
            for told, is_whole in zip(values, has_listed)
        )
        theirs = [value for one in others for value in one]
        if not own or not theirs or own[0] in theirs:
            continue
        if not re.fullmatch(topic.ignored or "(?!)", key) and _differs(topic, own[0], theirs, mask):
            yield Mismatch(name, key, own[0], theirs[0])


def _differs(topic: Topic, bad: Optional[str], good: list[Optional[str]], mask: Mask) -> bool:
    """What also differs among the good nodes is noise, unless only the suspect is in trouble."""
    if _is_troubled(bad) and not any(map(_is_troubled, good)):
        return True
    own, *theirs = map(amount_in, (bad, *good))
    if topic.test and own is not None and None not in theirs:
        return topic.test(own, [one or 0 for one in theirs])
    first, *rest = (one and mask(topic.essence(one)) for one in (bad, *good))
    return len(set(rest)) == 1 and first != rest[0]


def amount_in(value: Optional[str]) -> Optional[float]:
    number = re.fullmatch(r"(-?[0-9]{1,20})( [a-z]+)?", value or "")
    return float(number[1]) if number else None


def _is_troubled(value: Optional[str]) -> bool:
    return value is None or value.startswith(TROUBLE)


def _sick_mounts_of_its_own(bad: NodeView, good: Sequence[NodeView]) -> Iterator[Mismatch]:
    for point, state in bad.of("mount-state").items():
        is_its_own = not any(point in one.of("mount-state") for one in good)
        if is_its_own and _is_troubled(state) and "Permission denied" not in state:
            yield Mismatch("mount-state", point, state, "not mounted")


def _comes_and_goes(one: Mismatch, automounted: Sequence[str]) -> bool:
    is_absent_somewhere = one.topic == "mount" and None in (one.bad, one.good)
    return is_absent_somewhere and any(_is_under(one.key, point) for point in automounted)


def _is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _without_echoes(found: list[Mismatch]) -> list[Mismatch]:
    """Leaves out what only repeats another difference."""
    lost = {(one.topic, one.key) for one in found if one.is_a_loss}
    lost_folders = [key for topic, key in lost if topic in ("path", "mount", "mount-state")]
    told = {(one.topic, one.key) for one in found}
    of_files = {
        part for one in found if one.topic in ("program", "library") for part in _files(one)
    }

    def is_an_echo(one: Mismatch) -> bool:
        if one.topic == "path":
            is_below = any(
                _is_under(one.key, folder) for folder in lost_folders if folder != one.key
            )
            is_a_mount = bool({("mount", one.key), ("mount-state", one.key)} & lost)
            return is_below or is_a_mount or one.key in of_files or ("device", one.key) in told
        if one.topic in ("bytes", "etc-content"):
            return ("content", one.key) in told or one.key in of_files
        if one.topic == "etc":
            return ("path", one.key) in told
        return one.topic in _OF_A_MOUNT[1:] and ("mount-state", one.key) in lost

    return [one for one in found if not is_an_echo(one)]


def _files(one: Mismatch) -> list[str]:
    return re.findall(r"/[^)]*", f"{one.bad or ''})" + (one.good or ""))
