"""Three nodes of two slots, of which the second may be bad, and jobs that need their site-tool."""

import json

from testpool.host import wait_until

BAD = "ep2.pool.test"
FILES = "log = events\nerror = $(Cluster).$(Process).err\noutput = $(Cluster).$(Process).out"


def tool(script):
    return (
        f"printf '#!/bin/sh\\n%s\\n' '{script}' > /usr/bin/site-tool; chmod 755 /usr/bin/site-tool"
    )


def wrapper(script):
    return f"""
    printf '#!/bin/sh\\n%s\\n' '{script}' > /opt/wrapper; chmod 755 /opt/wrapper
    echo 'USER_JOB_WRAPPER = /opt/wrapper' > /etc/condor/config.d/60-wrapper.conf
    """


def three_nodes(boot, version, breaks=":"):
    pool = boot(version, 3)
    pool.add_user("bob")
    for node in pool.nodes:
        pool.configure("NUM_CPUS = 2", node)
        node.sh(tool("sleep 4"))
    pool.nodes[1].sh(breaks)
    return pool


def submit(pool, user, script, jobs, more=""):
    pool.cm.write(f"/home/{user}/job", f"#!/bin/sh\n{script}\n", "755")
    return pool.submit(f"executable = job\narguments = $(Process)\n{FILES}\n{more}", jobs, user)


def wait_for_the_queue(pool, left=0):
    waiting = "condor_q -allusers -constraint 'JobStatus != 5' -af ProcId"
    wait_until(lambda: len(pool.cm.sh(waiting).split()) <= left, "the jobs to end", 180)


def ask(pool, words, user="alice"):
    done = pool.cm.run(f"cd /home/{user}; nodecheck {words} --format json", user)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)
