"""`make soak-guard`: careless users and a busy admin on healthy nodes. The guard must sit still."""

import argparse
import json
import random
import sys
import time
from collections import Counter

from testpool.pool import Pool
from testpool.roots import SUITES

USERS = ("alice", "bob", "carol")
# Each is a test of the job's number, $1, that makes it fail.
HABITS = {
    "careful": lambda draw: "false",
    "hopeless": lambda draw: "true",
    "hopeless, for one node": lambda draw: "true",
    "careless": lambda draw: f"[ $(od -An -N1 -tu1 /dev/urandom) -lt {draw.randint(13, 128)} ]",
    "every nth is bad": lambda draw: f"[ $(($1 % {draw.randint(2, 7)})) = 1 ]",
    "a bad stretch": lambda draw: (
        f"[ $1 -ge {(first := draw.randrange(20))} -a $1 -lt {first + draw.randint(1, 12)} ]"
    ),
    "retried": lambda draw: "[ $(($1 % 5)) = 2 ]",
    "held for want of output": lambda draw: "true",
}
DISTURBANCES = {
    "preemption": "condor_vacate -fast {node}",
    "drain": "condor_drain -fast -resume-on-completion {node}",
    "startd restart": "condor_restart -fast -startd {node}",
    "schedd restart": "condor_restart -fast -schedd",
    "reconfig": "condor_reconfig",
    "removal": "condor_rm {user}",
    "hold and release": "condor_hold {user}; condor_release {user}",
}


def submit_a_batch(pool, user, draw):
    habit = draw.choice(list(HABITS))
    dies_in, seconds = draw.choice((0, 0, 1, 3)), draw.choice((3, 6, 10, 30))
    script = (
        f"#!/bin/sh\nif {HABITS[habit](draw)}; then sleep {dies_in}; exit 1; fi\nsleep {seconds}"
    )
    file = f"job{draw.randrange(10**9)}"  # like jobs, but for the number
    pool.cm.write(f"/home/{user}/{file}", f"{script}\n", "755")
    more = {
        "hopeless, for one node": f'requirements = Machine == "{draw.choice(pool.nodes).name}"',
        "retried": "max_retries = 3",
        "held for want of output": "transfer_output_files = made\nperiodic_remove = JobStatus == 5",
    }.get(habit, "")
    pool.submit(f"executable = {file}\narguments = $(Process)\n{more}", draw.randint(8, 30), user)
    return habit


def soak(pool, minutes, seed):
    """Gives what was done, and each exclusion that there was."""
    draw, done = random.Random(seed), Counter()
    for user in USERS[1:]:
        pool.add_user(user)
    for node in pool.nodes:
        pool.configure("NUM_CPUS = 2", node)
    pool.install_guard("--enforce")
    pool.start()
    end = time.monotonic() + 60 * minutes
    while time.monotonic() < end:
        idle = pool.cm.run("condor_q -allusers -constraint 'JobStatus == 1' -af Owner")
        for user in USERS if idle.returncode == 0 else ():
            if user not in idle.stdout.split() and draw.random() < 0.5:
                done[submit_a_batch(pool, user, draw)] += 1
        if draw.random() < 0.12:
            name, node = draw.choice(list(DISTURBANCES)), draw.choice(pool.nodes).name
            done[name] += not pool.cm.run(
                DISTURBANCES[name].format(node=node, user=draw.choice(USERS))
            ).returncode
        time.sleep(5)
    done["attempts"] = int(pool.cm.sh("condor_history -epochs -af ProcId | wc -l"))
    health = json.loads(pool.cm.run("nodecheck pool --since 1d --format json", "alice").stdout)
    assert health["guards"] and all(one["id"] != "pool.guard" for one in health["causes"]), health
    return done, [one for one in health["incidents"] if one["id"] == "pool.excluded"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=list(SUITES))
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options, has_excluded = parser.parse_args(), False
    for version in options.versions:
        with Pool(version, 3) as pool:
            done, exclusions = soak(pool, options.minutes, options.seed)
            print(f"HTCondor {version}: {dict(done)}\n{len(exclusions)} exclusions")
            for one in exclusions:
                near = f"EpochWriteDate > {one['time'] - 20} && EpochWriteDate < {one['time'] + 40}"
                shown = "Owner RemoteHost JobCurrentStartDate EpochWriteDate ExitCode"
                print(one, pool.cm.sh(f"condor_history -epochs -constraint '{near}' -af:j {shown}"))
        has_excluded |= bool(exclusions)
    sys.exit(has_excluded)


if __name__ == "__main__":
    main()
