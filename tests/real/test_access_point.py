"""`pool`, `why` and the batch checks, run by an ordinary user on the access point."""

import pytest

from cases.daemons import GPU_SLOTS
from cases.network import DROP_INBOUND, filtering
from cases.resources import small
from cases.vm import VM_JOB
from stand_ins.nvidia import install_cards
from stand_ins.pbs import GRID_JOB, MEND_READFP, QUICK_HOLDS, install_pbs
from stand_ins.vm import VM_CONFIG, install_vm_stack
from testpool.asking import ask, ask_json
from testpool.host import wait_until
from testpool.pool import EP_ADDRESS, EXECUTE, HELD


def advertise(pool, ads):
    pool.cm.sh("condor_advertise -multiple UPDATE_STARTD_AD", stdin="\n".join(ads))


def node_ad(name, address="192.0.2.200:9618", slot=1, **attributes):
    fields = {
        "MyType": '"Machine"',
        "Name": f'"slot{slot}@{name}"',
        "Machine": f'"{name}"',
        "MyAddress": f'"<{address}>"',
        "SlotID": slot,
        "TotalCpus": 8,
        **attributes,
    }
    return "".join(f"{key} = {value}\n" for key, value in fields.items())


def failing(reason, code="full", until=4102444800):
    return {
        "NodeCheckStatus": '"fail"',
        "NodeCheckReason": f'"disk.execute: {reason}"',
        "NodeCheckFailed": '"disk.execute"',
        "NodeCheckCode": f'"disk.execute:{code}"',
        "NodeCheckBlockedBy": '"disk.execute:all"',
        "NodeCheckValidUntil": until,
    }


def test_pool_groups_by_cause_and_survives_hostile_ads(pool):
    pool.install_hook()
    pool.start()
    pool.wait_for_ad("NodeCheckHealthy")
    full = [node_ad(f"n{i}.test", **failing(f"/scratch is full ({i} KiB free)")) for i in range(40)]
    others = [
        node_ad("stale.test", **failing("long ago", until=1)),
        node_ad("bare.test", slot=2),
        node_ad("odd.test", NodeCheckStatus=7, NodeCheckReason="{1}", TotalCpus='"many"'),
        node_ad("evil.test", **failing("\x1b[2Jgone", "missing"), NodeCheckRemedy='"rm -rf /"'),
    ]
    advertise(pool, full + others)
    wait_until(lambda: len(pool.advertised("Name")) == 45, "the ads")

    status, text = ask(pool, "pool")
    assert status == 1
    assert "45 nodes: 41 failing, 2 unknown, 1 ok, 1 not checked" in text
    assert "disk.execute on 40 nodes (blocks all jobs)" in text
    assert "Out of use: 320 CPUs" in text
    assert "\x1b" not in text
    assert "# $ rm -rf /" in text
    causes = {cause["id"]: cause["nodes"] for cause in ask_json(pool, "pool")["causes"]}
    assert (causes["pool.stale"], causes["pool.unchecked"]) == (["stale.test"], ["bare.test"])

    alone = "ok 1 node: 1 ok It only watches on 1 node: ep.pool.test"
    assert ask(pool, "pool ep --collector cm.pool.test") == (0, alone)
    assert "1 node: 1 failing" in ask(pool, """pool --constraint 'Machine == "n7.test"'""")[1]
    assert "knows no such node" in ask(pool, "pool nowhere")[1]
    assert ask(pool, "pool --constraint '1 +'")[0] == 2
    assert ask(pool, "pool --collector 127.0.0.1:1")[0] == 3


def test_pool_uses_the_library_where_the_programs_are_absent(one_pool):
    one_pool.start()
    job = one_pool.submit("requirements = false")
    one_pool.cm.sh("rm /usr/bin/condor_status /usr/bin/condor_q")
    assert "ep.pool.test" in ask(one_pool, "pool")[1]
    assert "no slot meets its requirements" in ask(one_pool, f"why {job}")[1]


def test_reach_tells_the_outcomes_apart(pool):
    pool.start()
    brokered = "10.0.0.1:9618?CCBID=192.0.2.10:9618%231"
    dropped = [node_ad(f"far{i}.test", f"203.0.113.{i}:9618") for i in (1, 2)]
    advertise(pool, [node_ad("ccb.test", brokered), *dropped])
    pool.gw.sh("ip route add blackhole 203.0.113.0/24")
    wait_until(lambda: len(pool.advertised("Name")) == 4, "the ads")

    report = ask_json(pool, "pool --reach")
    outcomes = {node["name"]: node["reach"] for node in report["nodes"]}
    assert outcomes == {
        "ep.pool.test": "reached",
        "ccb.test": "inconclusive",
        "far1.test": "unreachable",
        "far2.test": "unreachable",
    }
    assert "203.0.113.1:9618" in report["causes"][0]["summary"]
    assert "subnet 203.0.113.0/24" in report["causes"][0]["summary"]

    pool.ep.sh(f"kill -STOP {pool.pid('startd')}")
    assert "the startd is silent" in ask(pool, "pool --reach ep")[1]


def test_why_finds_a_firewall_between_the_subnets(pool):
    pool.install_hook("--enforce")
    pool.gw.sh(filtering("forward", f"ip daddr {EP_ADDRESS} tcp dport 9618 drop"))
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    status, text = ask(pool, f"why {pool.submit()}")
    assert status == 1
    assert f"unreachable from here at {EP_ADDRESS}:9618: no answer, so a firewall" in text


def test_why_does_not_blame_a_firewall_behind_ccb(one_pool):
    one_pool.configure("CCB_ADDRESS = $(COLLECTOR_HOST)\nSTART = false")
    one_pool.ep.sh(DROP_INBOUND)
    one_pool.start()
    status, text = ask(one_pool, f"why {one_pool.submit()}")
    assert status == 0
    assert "condor_q -better-analyze" in text
    assert "firewall" not in text


def test_why_shows_both_dedicated_schedulers_and_hands_over_ordinary_causes(pool):
    pool.configure('DedicatedScheduler = "DedicatedScheduler@cm"')
    pool.start()
    parallel = pool.submit("universe = parallel\nmachine_count = 1")
    status, text = ask(pool, f"why {parallel}")
    assert status == 1
    assert '"DedicatedScheduler@cm.pool.test"' in text
    assert 'have "DedicatedScheduler@cm"' in text

    greedy = pool.submit("request_memory = 900000000")
    status, text = ask(pool, f"why {greedy}")
    assert status == 0
    assert "no slot meets its requirements" in text
    assert f"condor_q -better-analyze {greedy}" in text
    assert ask(pool, "why 999")[0] == ask(pool, "why nonsense")[0] == 2


def test_why_and_pool_learn_from_the_agent_why_a_startd_is_dead(boot):
    pool = boot("23.9")
    pool.configure(GPU_SLOTS)
    pool.start_central_manager()
    pool.start_node()
    wait_until(lambda: "GPUs" in pool.ep.run("nodecheck agent").stdout, "the startd to die")
    for wish in ("request_gpus = 1", 'requirements = Machine == "ep.pool.test"'):
        status, text = ask(pool, f"why {pool.submit(wish)}")
        assert status == 1
        assert "GPUs that discovery did not find" in text
    assert "daemons.startd on 1 node (blocks all jobs)" in ask(pool, "pool")[1]


def test_why_finds_unusable_gpus_and_a_closed_gate(one_pool):
    pool = one_pool
    install_cards(pool.ep)
    pool.ep.sh(small(EXECUTE))
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.sh("chmod 600 /dev/nvidiactl")
    # A look that the change interrupts sees no card, and not why.
    pool.wait_for_ad('!NodeCheckAcceptsGpuJobs && regexp("nvidiactl", NodeCheckReason)')
    status, text = ask(pool, f"why {pool.submit('request_gpus = 1')}")
    assert status == 1
    assert "the gate is closed" in text
    assert "may not open /dev/nvidiactl" in text

    pool.ep.sh(f"mount -o remount,ro {EXECUTE}")
    pool.wait_for_ad("NodeCheckAcceptsJobs =?= false")
    job = pool.submit('requirements = Machine == "ep.pool.test"')
    assert f"{EXECUTE} is read-only" in ask(pool, f"why {job}")[1]


def test_why_finds_a_stale_has_vm(one_pool):
    pool = one_pool
    pool.configure(VM_CONFIG)
    install_vm_stack(pool.ep)
    pool.install_hook()
    pool.start()
    pool.ep.sh("rm -f /dev/kvm")
    pool.wait_for_ad("NodeCheckAcceptsVmJobs =?= false")
    status, text = ask(pool, f"why {pool.submit(VM_JOB)}")
    assert status == 1
    assert "yet the startd advertises HasVM = true" in text


BLAHP_FAULTS = [
    ("23.9", "/usr/bin", ":", "batch.status", "readfp"),
    ("25", "/opt/pbs/bin", ":", "batch.status", "ignores pbs_binpath"),
    ("25", "/usr/bin", "touch /etc/pbs-pro", "batch.status", "qstat failed with exit code 2"),
    (
        "23.9",
        "/usr/bin",
        f"{MEND_READFP}; echo 'umask 022' >> /etc/blah.config",
        "batch.config",
        "ParsingError",
    ),
]


@pytest.mark.parametrize(("version", "folder", "breakage", "check", "cause"), BLAHP_FAULTS)
def test_why_recovers_the_message_that_the_blahp_threw_away(
    boot, version, folder, breakage, check, cause
):
    pool = boot(version)
    pool.configure(QUICK_HOLDS, pool.cm)
    assert pool.cm.nodecheck("--only batch", "alice").having("skip") >= {check}
    install_pbs(pool.cm, folder)
    pool.cm.sh(breakage)
    pool.start_central_manager()
    job = pool.submit(GRID_JOB)
    wait_until(lambda: pool.job(job, "JobStatus") == HELD, "the hold")
    assert "Error parsing classad" in pool.job(job, "HoldReason")

    status, text = ask(pool, f"why {job}")
    assert status == 1
    assert cause in text
    report = pool.cm.nodecheck("--only batch", "alice")
    assert report.having("fail") == {check}
    assert cause in report[check]["summary"]

    pool.paste(report[check]["remedy"], pool.cm)
    assert len(pool.cm.nodecheck("--only batch", "alice").having("ok")) == 3
    assert "works now" in ask(pool, f"why {job}")[1]
