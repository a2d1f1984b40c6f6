"""The variables that an nhc.conf sets, line by line."""

import re
from contextlib import suppress

from nodecheck.settings.nhc.words import PER, Line, Untranslatable, expand

_EVERY_HOST = "*"
_DEFAULTS = {
    "MARK_OFFLINE": "1",
    "PATH": "/sbin:/usr/sbin:/bin:/usr/bin",
    "PBS_SERVER_HOME": "/var/spool/torque",
}
# They steer NHC, and mean nothing to a program that it runs.
_OF_NHC = (
    r"(NHC|MCELOG|DETACHED|DF|DFI|NVIDIA_HEALTHMON|NVIDIA_SMI)_\w+|(ON|OFF)LINE_NODE"
    r"|(CONF|INC|HELPER)DIR|(CONF|LOG|RESULT)FILE"
    r"|DEBUG|SILENT|VERBOSE|TS|TIMEOUT|MARK_OFFLINE|MAX_SYS_UID|FORCE_SETSID|IGNORE_EMPTY_NOTE"
)
_NAME = r"[A-Za-z_]\w*"


class Variables:
    def __init__(self) -> None:
        # Each with the mask of the line that set it last.
        self._known = {name: (_EVERY_HOST, value) for name, value in _DEFAULTS.items()}
        self._exported: set[str] = set()
        self.assigned: set[str] = set()

    def values_on(self, mask: str) -> dict[str, str]:
        """Those that are the same on all the hosts of that mask."""
        known = self._known.items()
        return {name: value for name, (where, value) in known if where in (_EVERY_HOST, mask)}

    def environment_on(self, mask: str) -> tuple[list[str], list[str]]:
        """What a command gets from the file, as NAME=value; and the names of unknown value."""
        values = {name: value for name, value in self.values_on(mask).items() if PER not in value}
        changed = self._exported | (self.assigned & {"PATH"})
        names = sorted(name for name in changed if not re.fullmatch(_OF_NHC, name))
        settings = [f"{name}={values[name]}" for name in names if name in values]
        return settings, [name for name in names if name not in values]

    def assign(self, words: list[str], mask: str) -> bool:
        """Carry the command out if it only sets variables, and tell whether it did."""
        exports = words[0] == "export"
        form, settings = (f"{_NAME}(=.*)?", words[1:]) if exports else (f"{_NAME}=.*", words)
        if not all(re.fullmatch(form, word) for word in settings):
            return False
        before = self.values_on(mask)
        for name, has_a_value, written in (word.partition("=") for word in settings):
            if exports:
                self._exported.add(name)
            if has_a_value:
                # All the arguments of `export` are expanded before it sets the first.
                self._set(name, written, before if exports else self.values_on(mask), mask)
        return True

    def _set(self, name: str, written: str, values: dict[str, str], mask: str) -> None:
        self.assigned.add(name)
        self._known.pop(name, None)
        with suppress(Untranslatable):
            self._known[name] = mask, "".join(expand(written, values, splits=False))

    def forget_those_in(self, line: Line) -> None:
        """A line that is not understood may have changed any variable that it names without a $."""
        if re.fullmatch(r"check_[^;&|]*", line.command):
            return
        for name in re.findall(r"(?<![\w${])\w+", line.command):
            self._known.pop(name, None)
        self.assigned.update(assigned := re.findall(rf"\b({_NAME})\+?=", line.command))
        if re.search(r"\bexport\b", line.command):
            self._exported.update(assigned)
