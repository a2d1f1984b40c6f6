"""Keeps history in a file, on memory-backed file systems that neither hang nor get preened."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

from nodecheck.engine import wire
from nodecheck.engine.history import History
from nodecheck.engine.private import private_folder, read_private, write_atomically

FORMAT = 1
RUN_FOLDER = "/run/nodecheck"


def load_history(name: str) -> History:
    """The newest usable copy. A damaged file, or one from a later version, is no history."""
    copies = []
    for folder in _folders():
        with suppress(Exception):
            document = json.loads(read_private(folder, _file_name(name), os.geteuid()))
            if document["format"] == FORMAT:
                copies.append((float(document["saved"]), _from_json(document)))
    return max(copies, key=lambda copy: copy[0], default=(0, History()))[1]


def save_history(name: str, history: History, now: float) -> None:
    """Into the first folder that takes it; with none, the next run starts afresh."""
    data = json.dumps({"format": FORMAT, "saved": now, **history._asdict()}).encode()
    for folder in _folders():
        with suppress(OSError), private_folder(folder, os.geteuid(), create=True) as opened:
            write_atomically(opened, _file_name(name), data)
            return


def _from_json(document: dict[str, object]) -> History:
    return wire.decode(History, wire.encode([document[field] for field in History._fields]))


def _folders() -> Iterator[str]:
    if chosen := os.environ.get("NODECHECK_STATE_DIR"):
        yield chosen
    else:
        yield RUN_FOLDER if os.geteuid() == 0 else "/run/condor/nodecheck"
        yield f"/dev/shm/nodecheck-{os.geteuid()}"


def _file_name(name: str) -> str:
    """A glidein under the same account has another configuration, and so its own history."""
    config = os.environ.get("CONDOR_CONFIG", "")
    suffix = f"-{zlib.crc32(os.fsencode(config)):08x}" if config else ""
    return f"{name}-history{suffix}.json"
