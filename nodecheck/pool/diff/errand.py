"""The probe's job: its script, with what the failed jobs' words name."""

import re
import shlex
from importlib.resources import files

from nodecheck.pool.diff.evidence import JobEvidence
from nodecheck.pool.diff.mentions import hosts_in, paths_in, words_in
from nodecheck.pool.trial import Errand

_SECRET_WORDS = """
    PASS SECRET TOKEN CRED KEY AUTH COOKIE PRIVATE SESSION SIGNATURE WEBHOOK _PWD _PW _DSN JWT
    BEARER
"""
SECRET_NAMES = [
    "*" + "".join(f"[{c}{c.lower()}]" for c in word) + "*" for word in _SECRET_WORDS.split()
] + ["*_PAT"]
LEAST_DISK_KIB = 10 * 1024  # the probe writes 4 MiB


def errand_for(evidence: JobEvidence, commands: dict[str, str], patience: int) -> Errand:
    """`patience` is the seconds that it waits for what may hang."""
    lines = evidence.lines
    given = {
        "PATIENCE": [str(patience)],
        "SECRET_NAMES": SECRET_NAMES,
        "NAMED_PATHS": paths_in([*(line.words for line in lines), evidence.script]),
        "NAMED_WORDS": words_in(lines),
        "NAMED_HOSTS": hosts_in(lines),
        "OWNERS": [name for name in evidence.owners if re.fullmatch(r"[\w.@-]+", name, re.ASCII)],
    }
    head = "".join(f"{name}={shlex.quote(' '.join(words))}\n" for name, words in given.items())
    script = f"#!/bin/sh\n{head}{files(__package__).joinpath('probe.sh').read_text()}"
    return Errand(script, {"request_disk": str(LEAST_DISK_KIB), **commands})
