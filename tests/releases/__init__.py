"""What each release offered and stored, in a folder named after its version.

`python -m releases COMMIT`, in tests/, records one. Never edit what is recorded.
"""

import json
import re
from pathlib import Path

from stand_ins.nvidia import install_cards

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
HISTORY, REPORT = "/run/condor/nodecheck/cron-history.json", "/run/nodecheck/report.json"
STORES = {
    "hook": "/run/condor/nodecheck",
    "hook-disk": "/var/log/condor/nodecheck",
    "root": "/run/nodecheck",
    "root-disk": "/var/lib/nodecheck",
}
EVERY_SETTING = """\
Skip = ["network.clock", "VM"]

[mounts]
required = "/dev/shm/"

[dns]
peers = ["CM.pool.test"]

[GPU]
expected = 2.0

[publish]
node-is-healthy = true

[agent]
advertise = false
textfile = "/srv/nodecheck.prom"

[checks.disk.log]
warn_free_mib = 1.5

[checks."gpu.xid"]
severity = "Fail"
warn_codes = 92

[checks."site.secret"]
blocks = ["gpu", "container"]
timeout = 30
"""


def start_a_node_with_something_to_say(pool):
    """It has GPUs, every kind of setting, and a failing check that only root can run."""
    install_cards(pool.ep)
    pool.ep.write("/etc/nodecheck/nodecheck.toml", EVERY_SETTING)
    pool.ep.write("/etc/nodecheck/checks.d/secret", "#!/bin/sh\necho broken; exit 2", "700")
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.run("nodecheck agent")
    pool.wait_for_ad('NodeCheckFailed == "site.secret"')


def interface(pool):
    """All that a program could rely on, as lists of words. A later release may only add."""
    job = pool.submit("request_gpus = 1")
    ad = pool.ep.sh("nodecheck cron", "condor").splitlines()[:-1]
    metrics = pool.ep.run("nodecheck --format prometheus").stdout
    checks = json.loads(pool.ep.sh("nodecheck list --format json --config /dev/null"))["checks"]
    documents = {"": pool.ep, "list": pool.ep, "pool --reach": pool.cm, f"why {job}": pool.cm}
    found = {
        "options": _options(pool.ep),
        "checks": (check["id"] for check in checks),
        "thresholds": (f"{one['id']} {name}" for one in checks for name in one["thresholds"]),
        "attributes": _keys({n: json.loads(v) for n, v in (line.split(" = ", 1) for line in ad)}),
        "metrics": re.findall(r"(?m)^\w+(?:\{\w+)?", metrics),
        "nagios": re.findall(r"(\w+)=\d", pool.ep.run("nodecheck --format nagios").stdout),
        "json": (
            key
            for command, host in documents.items()
            for key in _keys(
                json.loads(host.run(f"nodecheck {command} --format json").stdout),
                command.partition(" ")[0] or "report",
            )
        ),
    }
    return {part: sorted(set(words)) for part, words in found.items()}


def _options(host):
    commands = host.sh("nodecheck --help").partition("Commands:")[2]
    for command in ("", *re.findall(r"(?m)^  (\S+)", commands)):
        for usage in re.findall(r"(?m)^  (-.*?)(?:  |$)", host.sh(f"nodecheck {command} --help")):
            choices = re.findall(r"[\[|]([a-z]+)(?=[|\]])", usage)
            for option in re.findall(r"(?<![\w-])-[\w-]+", usage):
                for choice in choices or [""]:
                    yield " ".join(filter(None, (command, option, choice)))


def _keys(value, path=""):
    """Each path through a document, with the type at its end."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in ("evidence", "thresholds"):
                yield from _keys(inner, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list):
        yield f"{path} list"
        for item in value:
            yield from _keys(item, path + "[]")
    else:
        yield f"{path} {'number' if type(value) in (int, float) else type(value).__name__}"
