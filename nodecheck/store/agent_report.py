"""The agent's last report, which it leaves for the hook."""

import os
import time
from contextlib import suppress

from nodecheck.model.run_state import AgentReport
from nodecheck.store import AGENT_REPORT
from nodecheck.store.format import RUN_FOLDER
from nodecheck.system.private import write_private

PATH = f"{RUN_FOLDER}/{AGENT_REPORT.file}"


def load(folder: str = RUN_FOLDER, owner: int = 0) -> AgentReport:
    copy = AGENT_REPORT.copy_in(folder, owner, AgentReport)
    return copy[1] if copy else AgentReport()


def save(document: dict[str, object], valid_until: int) -> None:
    """`document` is the report as --format json has it. Raises OSError."""
    age = {"valid_until": valid_until, "uptime": time.monotonic()}
    write_private(RUN_FOLDER, AGENT_REPORT.file, AGENT_REPORT.encode(age | document))


def forget() -> None:
    with suppress(OSError):
        os.unlink(PATH)
