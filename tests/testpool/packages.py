"""Builds nodecheck's packages from this checkout, and installs them on a test host."""

import os
import subprocess
import sys
from pathlib import Path

from testpool.cache import CHECKOUT, OF_THIS_CHECKOUT, building

COMMANDS = {
    "deb": ("dpkg --install", "dpkg --remove nodecheck"),
    "rpm": ("rpm --upgrade", "rpm --erase nodecheck"),
}


def build(kind, folder, version="1.0"):
    with building(libraries := OF_THIS_CHECKOUT / "libraries") as draft:
        if draft:
            _run_the_script("libraries", draft)
    _run_the_script(kind, folder, VERSION=version, LIBRARIES=libraries)
    return next(Path(folder).glob(f"*{version}*.{kind}"))


def _run_the_script(*arguments, **variables):
    environment = {**os.environ, "PYTHON": sys.executable, **variables}
    subprocess.run([CHECKOUT / "packaging/build", *arguments], env=environment, check=True)


def install(host, package):
    host.copy(package, f"/root/{package.name}")
    host.sh(f"{COMMANDS[package.suffix[1:]][0]} /root/{package.name}")
