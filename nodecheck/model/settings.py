"""Every setting, with its default. A class is a TOML table; a field is a key."""

from collections.abc import Mapping
from typing import Any, Optional

from nodecheck.model.declared import Declared
from nodecheck.model.record import Record

DEFAULT_FILE = "/etc/nodecheck/nodecheck.toml"


class Mounts(Record):
    required: tuple[str, ...] = ()


class Dns(Record):
    peers: tuple[str, ...] = ()


class Gpu(Record):
    expected: Optional[int] = None
    auto_offline: bool = False


class Canary(Record):
    uncontained_scripts: bool = False


class DockerSettings(Record):
    test_image: bool = False


class Publish(Record):
    node_is_healthy: bool = False


class Agent(Record):
    advertise: bool = True
    textfile: str = ""


class Override(Record):
    """A `[checks."area.name"]` table."""

    severity: Optional[str] = None
    blocks: Optional[tuple[str, ...]] = None
    thresholds: Mapping[str, Any] = {}
    # Of a site check:
    remedy: tuple[str, ...] = ()  # its lines
    publish: Mapping[str, str] = {}  # where each attribute takes its value from


class Settings(Record):
    skip: tuple[str, ...] = ()
    mounts: Mounts = Mounts()
    dns: Dns = Dns()
    gpu: Gpu = Gpu()
    canary: Canary = Canary()
    docker: DockerSettings = DockerSettings()
    publish: Publish = Publish()
    agent: Agent = Agent()
    checks: Mapping[str, Override] = {}
    classes: Mapping[str, str] = {}  # each with its expression, as a slot evaluates it
    site: Mapping[str, Declared] = {}  # their policies are among the checks'
    # Not keys: where the settings came from.
    files: tuple[str, ...] = ()
    folder: str = "/etc/nodecheck"

    def override(self, check_id: str) -> Override:
        return self.checks.get(check_id, Override())

    def forbids_to_block(self, check_id: str, kind: str) -> bool:
        override = self.override(check_id)
        is_left_out = override.blocks is not None and not {"all", kind} & {*override.blocks}
        return override.severity == "warn" or is_left_out


class SettingsError(Exception):
    """The message names the file, the line and the cause."""


class SettingsUnread(SettingsError):
    """The files gave no answer, so what they say is not known to be wrong."""
