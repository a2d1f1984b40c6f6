"""The folder in which what test hosts boot from is built once, and kept."""

import fcntl
import hashlib
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("NODECHECK_TEST_CACHE", "/var/cache/nodecheck-tests"))
CHECKOUT = Path(__file__).resolve().parents[2]


@contextmanager
def building(folder):
    """Yield a draft folder to fill, or None if `folder` is built. Safe across test workers."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            yield None
            return
        draft = Path(f"{folder}.draft")
        if draft.exists():
            run("rm", "-rf", "--one-file-system", draft)
        yield draft
        draft.rename(folder)


def digest(chunks):
    return hashlib.sha256(b"\0".join(chunks)).hexdigest()[:10]


# What is built from the source. Only this is ever cleared, so checkouts can share the cache.
OF_THIS_CHECKOUT = CACHE / "checkouts" / digest([bytes(CHECKOUT)])


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-3000:]}")
