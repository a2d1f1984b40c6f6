"""Every setting, with its default. A class is a TOML table; a field is a key."""

from collections.abc import Mapping
from typing import NamedTuple, Optional

DEFAULT_FILE = "/etc/nodecheck/nodecheck.toml"


class Mounts(NamedTuple):
    required: tuple[str, ...] = ()


class Dns(NamedTuple):
    peers: tuple[str, ...] = ()


class Gpu(NamedTuple):
    expected: Optional[int] = None


class Publish(NamedTuple):
    node_is_healthy: bool = False


class Agent(NamedTuple):
    advertise: bool = True
    textfile: str = ""


class Override(NamedTuple):
    """A `[checks."area.name"]` table."""

    severity: Optional[str] = None
    blocks: Optional[tuple[str, ...]] = None
    thresholds: Mapping[str, object] = {}


class Settings(NamedTuple):
    skip: tuple[str, ...] = ()
    mounts: Mounts = Mounts()
    dns: Dns = Dns()
    gpu: Gpu = Gpu()
    publish: Publish = Publish()
    agent: Agent = Agent()
    checks: Mapping[str, Override] = {}
    # Not keys: where the settings came from.
    files: tuple[str, ...] = ()
    folder: str = "/etc/nodecheck"


class SettingsError(Exception):
    """The message names the file, the line and the cause."""


class SettingsUnread(SettingsError):
    """The files gave no answer, so what they say is not known to be wrong."""
