"""Disturbs a healthy node at random while jobs flow, and watches whether its gate ever closes."""

import argparse
import random
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass

from testpool.gate import OWN_ADDRESS
from testpool.host import ENVIRONMENT, wait_until
from testpool.pool import Pool
from testpool.roots import SUITES

_WATCH = f"""
until [ -e /run/soaked ]; do
    startd=$(pgrep --exact condor_startd) || :
    said=$(condor_status -direct {OWN_ADDRESS} -constraint 'SlotType != "Dynamic"' \
        -af NodeCheckGate 'NodeCheckTime > 0' NodeCheckReason) || :
    [ -z "$said" ] || [ "$startd" != "$(pgrep --exact condor_startd)" ] || echo $startd: "$said"
    sleep 0.2
done > /run/samples 2> /dev/null
"""
# All that the hook starts, for a second. The watcher of this soak is no child of the hook.
_KILL_PROBES = """
hook=$(pgrep --oldest --exact nodecheck) || exit 0
pkill -HUP --oldest --exact nodecheck
sleep {delay}
below() {{ for child in $(pgrep --parent "$1"); do echo "$child"; below "$child"; done; }}
for _ in 1 2 3 4 5 6 7 8; do kill -KILL $(below "$hook" | shuf -n 2) || :; sleep 0.03; done
"""
_UPGRADE = """
cd /opt/nodecheck/lib/*/site-packages/nodecheck
for file in __init__.py condor/*.conf; do cp "$file" "$file.new"; mv "$file.new" "$file"; done
"""
_PERIODS = ("2", "5", "20s", "5m", "30min", "1h")
_PERIOD = "echo 'STARTD_CRON_NODECHECK_PERIOD = {}' > /etc/condor/config.d/91-period.conf"


def _disturbances(dice):
    again = f"sleep {dice.random() / 2:.2f}; condor_reconfig"
    return {
        "reconfig": "condor_reconfig",
        "reconfigs in a row": f"condor_reconfig; {again}; {again}",
        "restart of the startd": "condor_restart -fast -startd",
        "restart": "condor_restart -fast",
        "drain": "condor_drain -fast -resume-on-completion ep.pool.test",
        "period": f"{_PERIOD.format(dice.choice(_PERIODS))}; condor_reconfig",
        "upgrade": _UPGRADE + dice.choice(["", "condor_reconfig"]),
        "killed probes": _KILL_PROBES.format(delay=f"{dice.random() / 2:.2f}"),
    }


@dataclass
class Outcome:
    done: Counter
    samples: int
    jobs: int
    closings: list[str]


def soak(pool, steps, seed, most_seconds_apart=5):
    dice, done = random.Random(seed), Counter()
    pool.configure("MASTER_BACKOFF_CONSTANT = 1\nMASTER_BACKOFF_CEILING = 2")
    pool.configure("JOB_DEFAULT_LEASE_DURATION = 10\nCLAIM_WORKLIFE = 5", pool.cm)
    pool.install_hook("--enforce")
    pool.start()
    pool.submit("arguments = 1", copies=4 * steps)
    with subprocess.Popen(pool.ep.command(_WATCH), env=ENVIRONMENT):
        try:
            for name in _order(dice, steps):
                host = pool.cm if name == "drain" else pool.ep
                done[name] += host.run(_disturbances(dice)[name]).returncode == 0
                time.sleep(dice.uniform(0, most_seconds_apart))
            _wait_for_one_more_job(pool)
        finally:
            pool.ep.sh("touch /run/soaked")
    samples = pool.ep.sh("cat /run/samples").splitlines()
    return Outcome(done, len(samples), _finished(pool), list(_closings(samples)))


def _order(dice, steps):
    """Each disturbance as often as any other."""
    names = list(_disturbances(dice)) * steps
    return dice.sample(names[:steps], steps)


def _finished(pool):
    return len(pool.cm.sh("condor_history -constraint 'ExitCode == 0' -af ProcId").split())


def _wait_for_one_more_job(pool):
    before = _finished(pool)
    pool.submit()
    try:
        wait_until(lambda: _finished(pool) > before, "jobs to flow after the soak", seconds=150)
    except TimeoutError as error:
        node = pool.ep.run("tail -n 8 /run/samples /var/log/condor/MasterLog; nodecheck").stdout
        queue = pool.cm.run("condor_q -all -totals; condor_status").stdout
        raise TimeoutError(f"{error}\n{node}{queue}") from None


def _closings(samples):
    """A startd may be closed only until its first verdict."""
    opened = set()
    for sample in samples:
        startd, _, said = sample.partition(":")
        is_open, has_a_verdict, *_ = said.split()
        if is_open == "true":
            opened.add(startd)
        elif has_a_verdict == "true" or startd in opened:
            yield sample


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=list(SUITES))
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options, has_closed = parser.parse_args(), False
    for version in options.versions:
        with Pool(version) as pool:
            outcome = soak(pool, options.steps, options.seed)
        print(f"HTCondor {version}: {dict(outcome.done)}")
        print(
            f"{outcome.jobs} jobs ran; closed in {len(outcome.closings)} of {outcome.samples} looks"
        )
        print(*outcome.closings[:20], sep="\n")
        has_closed |= bool(outcome.closings)
    sys.exit(has_closed)


if __name__ == "__main__":
    main()
