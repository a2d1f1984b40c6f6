"""The startd's own cron job, made to run when a test asks, so that it disturbs nothing else."""

import json
from itertools import count

from testpool.host import wait_until

# The empty lines mean nothing to the startd, and end a copy whose startd has died.
WAITING_HOOK = """#!/bin/sh
until [ -s /run/hook/turn ]; do echo || exit; sleep 0.1; done
echo "HookTurn = $(cat /run/hook/turn)"
: > /run/hook/turn
NODECHECK_PERIOD=5m exec nodecheck cron $(cat /run/hook/options)
"""
KNOBS = """
STARTD_CRON_NODECHECK_EXECUTABLE = /opt/waiting-hook
STARTD_CRON_NODECHECK_MODE = WaitForExit
STARTD_CRON_NODECHECK_PERIOD = 1
"""
_turns = count(1)


def install_waiting_hook(pool, options=""):
    pool.ep.write("/opt/waiting-hook", WAITING_HOOK, mode="755")
    pool.ep.write("/run/hook/options", options)
    pool.ep.write("/run/hook/turn", "", mode="666")
    pool.configure(pool.dropin(), name="90-nodecheck.conf")
    pool.configure(KNOBS, name="91-waiting.conf")


def published_ad(pool):
    """Have the startd run the hook, and give the slot's ad that follows."""
    turn = next(_turns)
    pool.ep.sh(f"echo {turn} > /run/hook/turn")

    def with_this_turn():
        address = '"$(head -n 1 /var/log/condor/.startd_address)"'
        said = pool.ep.run(f"condor_status -direct {address} -json").stdout
        return next((ad for ad in json.loads(said or "[]") if ad.get("HookTurn") == turn), None)

    return wait_until(with_this_turn, "the startd to publish the hook's ad")


def printed_ad(pool, options=""):
    """The hook's ad, where no startd can publish it."""
    lines = pool.ep.sh(f"NODECHECK_PERIOD=5m nodecheck cron {options}", "condor").splitlines()[:-1]
    pairs = (line.split(" = ", 1) for line in lines)
    return {name: json.loads(value) for name, value in pairs if value != "undefined"}
