"""`nodecheck diff` on three nodes, of which the second is bad."""

from cases.containers import PRETEND_PID_NAMESPACES
from field_reports import ASIDE, LISTEN
from stand_ins.cut_off import cut_off, mount_data
from stand_ins.nvidia import install_cards
from testpool import asking
from testpool.host import wait_until
from testpool.three_nodes import BAD, ask, submit, three_nodes, wait_for_the_queue, wrapper

GOOD = ["ep.pool.test", "ep3.pool.test"]
ON_THE_BAD = f'requirements = Machine == "{BAD}"'


def start(pool):
    pool.start()
    wait_until(lambda: pool.cm.run("condor_q", "alice").returncode == 0, "the schedd")


def after_a_failed_job(pool, script, more="", words=""):
    """What `diff` says once the suspect has lost such a job, and no other."""
    job = submit(pool, "alice", script, 1, f"{ON_THE_BAD}\n{more}")
    wait_for_the_queue(pool)
    return ask(pool, f"diff ep2 --like {job} {words}")


def assert_first(result, topic, key, bad):
    status, found = result
    first = found["differences"][0]
    assert (status, first["topic"], first["key"], first["named"]) == (1, topic, key, True), found
    assert bad in first["bad"], found


def assert_the_site_check_catches_it(pool, found):
    statuses = []
    for node in pool.nodes[:2]:
        node.write("/etc/nodecheck/nodecheck.toml", found["site_check"])
        statuses.append(node.run("nodecheck --only site").returncode)
        node.sh("rm /etc/nodecheck/nodecheck.toml")
    assert statuses == [0, 1], found["site_check"]


def test_twins_have_no_difference_and_faults_come_first(boot, version):
    pool = three_nodes(boot, version)
    bad = pool.nodes[1]
    for node in pool.nodes:
        pool.configure('STARTER_JOB_ENVIRONMENT = "AREA=/usr API_TOKEN=hush-one"', node)
        node.sh("mkdir -p /etc/nodecheck")
    start(pool)
    submit(pool, "bob", "sleep 600", 1, ON_THE_BAD)  # so its probe gets another slot
    status, text = asking.ask(pool, "diff ep2")
    assert (status, text) == (0, f"ok {BAD}: no difference Compared with {' and '.join(GOOD)}.")
    assert ask(pool, "diff ep2 ep3")[1]["differences"] == []
    assert "3 like ep.pool.test" in asking.ask(pool, "pool --compare")[1]
    pool.cm.sh("condor_rm -all")

    bad.sh("mv /usr/bin/site-tool /root")
    says_so = "site-tool 2> /dev/null || { echo no site-tool here; exit 1; }"
    result = after_a_failed_job(pool, says_so)
    assert_first(result, "program", "site-tool", "missing")
    assert result[1]["differences"][0]["words"]["words"] == "no site-tool here"
    assert_the_site_check_catches_it(pool, result[1])
    held = after_a_failed_job(pool, "site-tool && touch made", "transfer_output_files = made")
    assert_first(held, "program", "site-tool", "missing")
    bad.sh("mv /root/site-tool /usr/bin")

    pool.configure('STARTER_JOB_ENVIRONMENT = "AREA=/gone API_TOKEN=hush-two"', bad)
    result = after_a_failed_job(pool, "cd $AREA")
    assert_first(result, "variable", "AREA", "/gone")
    assert ("API_TOKEN" in str(result), "hush" in str(result)) == (True, False)

    bad.sh(wrapper("echo nobody is in the map >&2; exit 203"))
    status, text = asking.ask(pool, "diff ep2")
    assert (status, "(exit status 203): nobody is in the map" in text) == (1, True), text
    assert pool.cm.sh("condor_q -all -constraint NodeCheckTry -af ProcId; ls /tmp") == ""


def test_a_mount_that_is_cut_off_hangs_or_is_not_mounted(boot):
    pool = three_nodes(boot, "25")
    for node in pool.nodes:
        mount_data(node)
        node.sh("echo x > /srv/export/deep/file")
    bad = pool.nodes[1]
    start(pool)
    bad.sh(cut_off())
    assert_first(
        after_a_failed_job(pool, "cat /data/deep/file"), "mount-state", "/data", "shutdown"
    )

    bad.sh("pkill -STOP -o bindfs; rm /usr/bin/site-tool")
    result = ask(pool, "diff ep2 --timeout 24")
    assert_first(result, "mount-state", "/data", "not answering")
    assert "site-tool" in [one["key"] for one in result[1]["differences"]]

    bad.sh("pkill -CONT bindfs; umount --lazy /data")
    pool.cm.sh("install -d -o alice /data/deep")
    for node in pool.nodes:
        pool.configure("FILESYSTEM_DOMAIN = cm.pool.test", node)
        node.sh("condor_reconfig")
    in_place = "should_transfer_files = no\nexecutable = /bin/true\ninitialdir = /data/deep"
    result = after_a_failed_job(pool, "true", in_place)
    assert_first(result, "mount", "/data", "not mounted")
    assert_the_site_check_catches_it(pool, result[1])


def test_what_strays_hold_what_is_corrupt_and_whom_the_node_does_not_know(boot):
    pool = three_nodes(boot, "25")
    bad = pool.nodes[1]
    for node in pool.nodes:
        node.sh("install -D /usr/bin/sort /opt/stack/bin/sort; echo 1 > /opt/stack/data")
    bad.sh(f"{LISTEN}; sleep 600' {ASIDE}\necho 2 > /opt/stack/data")
    start(pool)
    taken = after_a_failed_job(pool, f"""{LISTEN} or die "cannot bind port 12346"'""")
    assert_first(taken, "port", "12346", "in use")

    bad.sh(
        "pkill perl; dd if=/dev/zero of=/opt/stack/bin/sort bs=4096 seek=3 count=16 conv=notrunc"
    )
    found = after_a_failed_job(pool, "cd /opt/stack; bin/sort data 2>&-")[1]
    assert [one["key"] for one in found["differences"]] == ["/opt/stack/bin/sort"], found

    bad.sh("userdel alice; condor_reconfig")
    status, found = ask(pool, "diff ep2")
    assert (status, found["not_run"][0]["host"]) == (1, BAD)
    assert found["differences"][0]["summary"].startswith("The account alice is unknown"), found


def test_suspects_points_to_it_and_it_reaches_a_node_that_the_guard_keeps_out(boot):
    pool = three_nodes(boot, "25", "rm /usr/bin/site-tool")
    pool.install_guard("--enforce")
    start(pool)
    submit(pool, "alice", "exec site-tool", 24)
    wait_for_the_queue(pool)
    command = ask(pool, "suspects")[1]["suspects"][0]["remedy"].splitlines()[1]
    assert "pool.excluded" in asking.ask(pool, "pool")[1]
    result = ask(pool, command.removeprefix("nodecheck "))
    assert_first(result, "program", "site-tool", "missing")
    assert result[1]["compared_with"] in (GOOD, GOOD[::-1])
    status, found = ask(pool, command.removeprefix("nodecheck "), "bob")
    assert (status, "run this as alice" in found["notes"][0]) == (1, True)


def test_it_takes_a_jobs_gpu_container_and_environment(boot):
    pool = three_nodes(boot, "25")
    for node in pool.nodes:
        install_cards(node)
        node.sh(f"{PRETEND_PID_NAMESPACES}\nmkdir /opt/image/area; touch /opt/image/area/data")
    start(pool)
    assert ask(pool, "diff ep2 --gpu --container /opt/image")[1]["summary"] == "no difference"
    pool.nodes[1].sh("rm -r /opt/image/area")
    like = """
        container_image = /opt/image
        transfer_container = false
        request_gpus = 1
        environment = "AREA=/area ODD='a ""b"" $(DOLLAR)(c)'"
    """
    status, found = after_a_failed_job(pool, "exit 1", like)
    assert (status, [one["key"] for one in found["differences"]]) == (1, ["/area"]), found
    assert found["site_check"] is None


def test_what_cannot_be_compared_is_not_called_the_same(boot):
    pool = three_nodes(boot, "23.9")
    pool.configure("START = false", pool.nodes[2])
    start(pool)
    status, found = ask(pool, "diff ep2 --timeout 15")
    assert (status, [one["host"] for one in found["not_run"]]) == (3, ["ep3.pool.test"]), found
    assert asking.ask(pool, "diff nowhere")[0] == 3
    for words in ("ep2 ep2", "ep2 --like 99", "ep2 --like x", "'ep*'"):
        assert asking.ask(pool, f"diff {words}")[0] == 2, words
    assert pool.cm.run("nodecheck diff ep2").returncode == 2
