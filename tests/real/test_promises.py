"""What was written against a release, or stored by one, works with this checkout."""

import json

import pytest

from releases import FOLDERS, HISTORY, REPORT, STORES, interface, start_a_node_with_something_to_say
from stand_ins.nvidia import install_cards
from testpool.host import wait_until


def test_nothing_public_is_gone_or_has_changed_its_type(one_pool):
    start_a_node_with_something_to_say(one_pool)
    offered = interface(one_pool)
    for release in FOLDERS:
        for part, words in json.loads((release / "interface.json").read_text()).items():
            assert set(words) - set(offered[part]) == set(), (release.name, part)


def test_an_old_drop_in_is_named_and_neither_opens_nor_closes_the_gate(pool):
    release = FOLDERS[0]
    pool.ep.write("/etc/nodecheck/nodecheck.toml", '[checks."site.switch"]\nblocks = "all"')
    pool.ep.write("/etc/nodecheck/checks.d/switch", "#!/bin/sh\n[ -e /run/open ] || exit 2", "755")
    pool.configure((release / "90-nodecheck.conf").read_text(), name="90-nodecheck.conf")
    pool.configure("STARTD_CRON_NODECHECK_PERIOD = 5", name="91-period.conf")
    pool.start()
    pool.wait_for_ad('NodeCheckBlockedBy == "site.switch:all"')
    job = pool.submit()
    pool.wait_until_rejected(job)

    pool.ep.sh("touch /run/open")
    wait_until(lambda: pool.finished(job), "the job to run")
    gate = pool.ep.nodecheck("--only config.gate")["config.gate"]
    assert gate["code"] == "outdated"

    pool.ep.sh("nodecheck condor-config --enforce > /etc/condor/config.d/80-nodecheck.conf")
    assert pool.ep.nodecheck("--only config.gate")["config.gate"]["code"] == "outdated"
    pool.paste(gate["remedy"])
    pool.wait_for_ad('NodeCheckStatus == "ok"')
    pool.run_job()
    pool.ep.sh("rm /run/open")
    pool.wait_for_ad('NodeCheckBlockedBy == "site.switch:all"')


def test_a_block_in_the_first_releases_report_and_last_run_outlives_the_upgrade(one_pool):
    ep, release = one_pool.ep, FOLDERS[0]
    ep.write("/etc/nodecheck/nodecheck.toml", (release / "nodecheck.toml").read_text())
    ep.write("/etc/nodecheck/checks.d/secret", "#!/bin/sh\n", "700")
    report = (release / "report.json").read_text()
    back_then = f"faketime --exclude-monotonic @{json.loads(report)['time'] + 60}"
    blocked = 'NodeCheckBlockedBy = "site.secret:gpu,site.secret:container"'

    def ad():
        return ep.sh(f"{back_then} nodecheck cron --only site", "condor")

    assert blocked not in ad()
    ep.write(REPORT, report)
    assert blocked in ad()
    assert 'NodeCheckReason = "site.secret: broken"' in ad()

    ep.write("/etc/nodecheck/checks.d/secret", "#!/bin/sh\nexit 3", "755")
    ep.write(HISTORY, (release / "cron-history.json").read_text())
    ep.sh(f"rm {REPORT}; chown condor {HISTORY}")
    assert blocked in ad()
    ep.sh(f"rm {HISTORY}")
    assert blocked not in ad()


@pytest.mark.parametrize("release", FOLDERS[1:], ids=lambda folder: folder.name)
def test_a_node_that_a_release_had_closed_stays_closed_until_it_is_opened(one_pool, release):
    pool = one_pool
    install_cards(pool.ep)
    for store in ("root-disk", "hook-disk"):  # as after a reboot
        for file in (release / store).iterdir():
            pool.ep.write(f"{STORES[store]}/{file.name}", file.read_text())
    pool.ep.sh(f"chown -R condor {STORES['hook-disk']}")
    pool.install_hook("--enforce")
    pool.start()
    pool.wait_for_ad('NodeCheckMaintenance == "disks" && NodeCheckSilenced == "disk.tmp"')
    assert pool.advertised("NodeCheckGpusOut")[0] == "GPU-22222222"
    pool.wait_until_rejected(job := pool.submit())
    assert "site.secret" in pool.ep.sh("nodecheck history")
    pool.ep.sh("nodecheck open")
    pool.wait_until_finished(job)
