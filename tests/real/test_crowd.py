"""`pool` on forty nodes."""

from testpool.asking import ask, ask_json
from testpool.crowd import gather_a_crowd


def entries(pool, options):
    causes = ask_json(pool, f"pool {options}")["causes"]
    return sorted((one["id"], *(name.partition(".")[0] for name in one["nodes"])) for one in causes)


def test_the_odd_ones_patterns_and_metrics(pool):
    pool.install_hook()
    pool.start()
    gather_a_crowd(pool)
    assert entries(pool, "--compare") == [
        ("pool.fewer-gpus", "gpu02"),
        ("pool.less-memory", "node07"),
        ("pool.other-configuration", "node13"),
        ("pool.other-driver", "gpu03"),
        ("pool.other-kernel", "node12"),
    ]
    status, shown = ask(pool, "pool --compare node07 ep")
    assert (status, "125.4 GiB of memory, where 23 siblings" in shown) == (0, True)
    assert "the same name: ep.pool.test" in shown

    tally = "40 nodes: 2 failing, 1 warning, 34 ok, 1 closed, 1 draining, 1 with a silenced check"
    assert tally in ask(pool, "pool")[1]
    assert entries(pool, "'node[04-09]' '!node06'") == [
        ("disk.execute", "node04"),
        ("pool.closed", "node05"),
        ("pool.recovered", "node09"),
    ]
    assert len(ask_json(pool, "pool 'GPU*' ep")["nodes"]) == 10
    assert entries(pool, "'rack*'") == [("pool.absent", "rack*")]

    for options in ("", "--compare"):
        metrics = pool.cm.run(f"nodecheck pool {options} --format prometheus", "alice").stdout
        pool.cm.sh("promtool check metrics", stdin=metrics)
        assert options or 'nodecheck_pool_lost_cpus{intended="false"} 128' in metrics
    assert 'node="node07.pool.test",cause="pool.less-memory"} 1' in metrics
