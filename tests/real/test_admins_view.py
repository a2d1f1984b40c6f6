"""What an admin learns from the access point alone."""

from testpool.host import wait_until
from testpool.three_nodes import BAD, ask, submit

READ_ONLY = "mount --bind -o ro /var/lib/condor/execute /var/lib/condor/execute"
FSTAB = "echo 'filer:/share /share nfs defaults 0 0' >> /etc/fstab; mkdir /share"


def by_name(health, field):
    return {one["name"].partition(".")[0]: one[field] for one in health["nodes"]}


def test_which_nodes_enforce_what_happened_and_which_is_gone(boot):
    pool = boot("25", 3)
    pool.install_hook("--enforce")
    pool.nodes[2].sh("nodecheck condor-config > /etc/condor/config.d/90-nodecheck.conf")
    pool.start()
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    job = submit(pool, "alice", "sleep 600", 1, f'requirements = Machine == "{BAD}"')
    for node in pool.nodes[0::2]:
        node.sh(f"{READ_ONLY}; {FSTAB}")
    wait_until(lambda: pool.advertised('NodeCheckOtherReasons != ""').count("true") == 2, "both")
    health = ask(pool, "pool")[1]
    assert by_name(health, "gate") == {"ep": "enforced", "ep2": "enforced", "ep3": "watching"}
    found = {(one["id"], one["enforced"]): one for one in health["causes"]}
    assert found["disk.execute", True]["nodes"] == ["ep.pool.test"]
    assert found["disk.execute", False]["nodes"] == ["ep3.pool.test"]
    assert any("/share" in one["summary"] for one in health["causes"])
    text = pool.cm.run("nodecheck pool", "alice").stdout
    assert ("(blocks all jobs)" in text, "(only watched, so all jobs still" in text) == (True, True)

    for node in pool.nodes[0::2]:
        node.sh("umount /var/lib/condor/execute; sed -i /filer/d /etc/fstab")
    pool.wait_for_ad("NodeCheckAcceptsJobs")
    incidents = ask(pool, "pool --since 12h")[1]["incidents"]
    told = {one["node"]: one for one in incidents if one["id"] == "disk.execute" and one["until"]}
    assert "Closed to all jobs" in told["ep.pool.test"]["summary"]
    assert "only watches" in told["ep3.pool.test"]["summary"]

    pool.gw.sh("ip link set ep2 down")
    wait_until(lambda: by_name(ask(pool, "pool")[1], "gone")["ep2"], "it to be missed")
    status, answer = ask(pool, f"why {job}")
    assert (status, "that node is gone" in answer["summary"]) == (1, True), str(answer)
    query = f'MyType = "Query"\nTargetType = "Machine"\nRequirements = Machine == "{BAD}"\n'
    pool.cm.sh("condor_advertise INVALIDATE_STARTD_ADS", stdin=query)
    wait_until(lambda: BAD not in pool.advertised("Machine"), "its ad to go")
    status, health = ask(pool, "pool")
    assert (status, by_name(health, "status")["ep2"]) == (1, "fail")


def test_a_closed_node_can_be_proved_before_users_get_it(pool):
    pool.add_user("bob")
    pool.install_hook("--enforce")
    pool.start()
    pool.ep.sh("nodecheck close --reason new --allow alice")
    pool.wait_for_ad('NodeCheckMaintenanceAllows == "alice"')
    bobs = pool.submit(user="bob")
    assert ask(pool, "try ep")[0] == 0
    pool.wait_until_rejected(bobs)
    assert set(pool.advertised("NodeCheckAcceptsJobs")) == {"false"}
    assert "on purpose" in ask(pool, f"why {bobs}", "bob")[1]["summary"]
    pool.ep.sh(READ_ONLY)
    pool.wait_for_ad('NodeCheckStatus == "fail"')
    pool.wait_until_rejected(alices := pool.submit())
    pool.ep.sh("umount /var/lib/condor/execute; nodecheck open")
    pool.wait_until_finished(bobs)
    pool.wait_until_finished(alices)
