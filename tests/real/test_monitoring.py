"""The alert rules and the dashboard, on a real Prometheus that scrapes a real node_exporter."""

import json
import re
import shlex

from stand_ins.nvidia import install_cards
from testpool.cache import CHECKOUT
from testpool.gate import add_a_switch
from testpool.host import wait_until

PROMETHEUS = """
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [/srv/monitoring/alerts.yml]
scrape_configs: [{job_name: node, static_configs: [{targets: ["127.0.0.1:9100"]}]}]
"""
START = """
prometheus-node-exporter --collector.disable-defaults --collector.textfile \\
    --collector.textfile.directory=/srv >/dev/null 2>&1 &
prometheus --config.file=/srv/prometheus.yml --storage.tsdb.path=/run/tsdb >/dev/null 2>&1 &
"""
DASHBOARD = json.loads((CHECKOUT / "monitoring/dashboard.json").read_text())


def query(host, expression):
    done = host.run(
        f"promtool query instant -o json http://127.0.0.1:9090 {shlex.quote(expression)}"
    )
    return json.loads(done.stdout) if done.returncode == 0 else []


def alerts(host):
    return {sample["metric"]["alertname"] for sample in query(host, "ALERTS")}


def test_the_rules_pass_their_tests_and_each_query_has_an_answer(one_pool):
    pool, ep = one_pool, one_pool.ep
    for file in ("monitoring/alerts.yml", "tests/monitoring/alerts_test.yml"):
        ep.copy(CHECKOUT / file, f"/srv/{file}")
    ep.sh("promtool test rules /srv/tests/monitoring/alerts_test.yml")

    install_cards(ep)
    add_a_switch(pool)
    ep.write("/etc/nodecheck/conf.d/a.toml", '[agent]\ntextfile = "/srv/nodecheck.prom"')
    ep.write("/srv/prometheus.yml", PROMETHEUS)
    pool.install_hook("--enforce", period="5m")
    pool.start()
    ep.sh(START)
    for command in ("touch", "rm", "touch", "rm", "touch"):
        ep.run(f"{command} /run/shut; sleep 1; nodecheck agent")
    ep.run("touch /run/gpu/ecc; nodecheck silence dns.own --reason x --until 1h")
    expected = {f"NodeCheck{name}" for name in ("UnfitForJobs", "Flapping", "GpuOut")}
    wait_until(lambda: alerts(ep) >= expected, "the alerts")

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            assert query(ep, target["expr"].replace("$node", ".*")), panel["title"]
    used = re.findall(r"nodecheck_\w+", f"{DASHBOARD} {ep.sh('cat /srv/monitoring/alerts.yml')}")
    of_nodes = {name for name in used if not name.startswith("nodecheck_guard_")}
    assert [name for name in of_nodes if not query(ep, name)] == []

    ep.sh("nodecheck close --reason x")
    wait_until(lambda: not alerts(ep), "the alerts to fall quiet")
