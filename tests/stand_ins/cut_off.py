"""Gives a test host a FUSE mount that can be made to list its folders and open no file."""

import errno
import subprocess
import tempfile
from pathlib import Path

LIBRARY = "/usr/local/lib/cut_off.so"
RECONNECT = "rm /run/cut-off"


def cut_off(error="ESHUTDOWN"):
    return f"echo {getattr(errno, error)} > /run/cut-off"


def mount_data(host):
    """At /data, from /srv/export. A file with "damaged" in its path never opens."""
    with tempfile.TemporaryDirectory() as build:
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", f"{build}/so", source], check=True)
        host.copy(f"{build}/so", LIBRARY)
    host.sh(f"""
        mkdir -p /srv/export/deep/path /data
        LD_PRELOAD={LIBRARY} bindfs -o attr_timeout=0,entry_timeout=0,allow_other /srv/export /data
    """)
