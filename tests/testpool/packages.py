"""Builds nodecheck's packages from this checkout, and installs them on a test host."""

import os
import subprocess
import sys
from pathlib import Path

from testpool.cache import CHECKOUT

COMMANDS = {
    "deb": ("dpkg --install", "dpkg --remove nodecheck"),
    "rpm": ("rpm --upgrade --nodeps", "rpm --erase nodecheck"),
}


def build(kind, folder, version="1.0"):
    environment = {**os.environ, "PYTHON": sys.executable, "VERSION": version}
    subprocess.run([CHECKOUT / "packaging/build", kind, folder], env=environment, check=True)
    return next(Path(folder).glob(f"*{version}*.{kind}"))


def install(host, package):
    host.copy(package, f"/root/{package.name}")
    host.sh(f"{COMMANDS[package.suffix[1:]][0]} /root/{package.name}")
