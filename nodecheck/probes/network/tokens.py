"""What the node's tokens say of themselves. No signature leaves here."""

import base64
import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from nodecheck.condor.knobs import Config
from nodecheck.model.record import Record
from nodecheck.probes.condor.config_files import files_in
from nodecheck.system.files import read_head

_MAX_FILES, _MAX_FILE_BYTES = 16, 64 * 1024


class Token(Record):
    path: str
    issuer: str = ""  # empty if the file holds no token
    expires: float = 0
    is_private: bool = True  # HTCondor passes over a file that others may read


def tokens_of(config: Config) -> Iterator[Token]:
    for path in files_in(config.text("SEC_TOKEN_SYSTEM_DIRECTORY"), config)[:_MAX_FILES]:
        is_private = not os.stat(path).st_mode & (stat.S_IRWXG | stat.S_IRWXO)
        lines = read_head(path, _MAX_FILE_BYTES).split("\n")
        token = Token(path)
        with suppress(ValueError, LookupError, TypeError, StopIteration):
            payload = next(line for line in lines if line.startswith("ey")).split(".")[1]
            claims = {**json.loads(base64.urlsafe_b64decode(f"{payload}=="))}
            token = Token(path, str(claims["iss"]), float(claims.get("exp", 0)), is_private)
        yield token
