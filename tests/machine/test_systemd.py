"""The package's units and the Ansible role, under real systemd, on a node that has no nodecheck."""

import subprocess
import sys
from pathlib import Path

import pytest

from cases.resources import small
from testpool.cache import CHECKOUT
from testpool.emulated import EmulatedPool
from testpool.packages import install
from testpool.pool import EXECUTE


@pytest.fixture
def pool(pool_can_boot):
    """Its node is one that preflight must stop."""
    with EmulatedPool() as pool:
        pool.start_central_manager()
        pool.ep.sh(small(EXECUTE, "size=64m,noexec"))
        yield pool


def test_the_units_start_htcondor_only_after_preflight_and_log_only_changes(pool, package):
    ep = pool.ep
    install(ep, package)
    assert ep.sh("systemd-analyze verify --man=no /usr/lib/systemd/system/nodecheck-* 2>&1") == ""
    assert ep.sh("systemctl is-active nodecheck-agent.timer") == "active"

    ep.sh(
        "sed -i 's/--wait 120/--timeout 120/' /usr/lib/systemd/system/nodecheck-preflight.service"
    )
    ep.sh("systemctl enable nodecheck-preflight")
    assert ep.run("systemctl start condor").returncode != 0
    ep.sh(f"mount -o remount,exec {EXECUTE}; systemctl start condor")
    pool.wait_for_ad("NodeCheckHealthy")

    def verdicts():
        ep.sh("systemctl start nodecheck-agent; journalctl --sync")
        lines = ep.sh("journalctl --identifier nodecheck --output cat").splitlines()
        return [line for line in lines if line.startswith(("ok:", "warn:", "unknown:", "fail:"))]

    healthy = verdicts()
    assert healthy[-1].startswith("ok:"), healthy
    assert verdicts() == healthy
    ep.sh(f"mount -o remount,ro {EXECUTE}")
    assert "is read-only" in verdicts()[-1]
    assert ep.run("systemctl is-failed nodecheck-agent").stdout.strip() == "inactive"

    ep.sh("dpkg --remove nodecheck; systemctl restart condor")


def test_the_ansible_role_starts_htcondor_only_after_preflight(pool, package, tmp_path):
    ssh = tmp_path / "ssh"
    agent = f"{sys.executable} -m testpool.guest_agent {pool.ep.agent.path}"
    ssh.write_text(f'#!/bin/sh\ncd {CHECKOUT}/tests\nexec {agent} "$@"\n')
    ssh.chmod(0o755)
    variables = {
        "ansible_ssh_executable": ssh,
        "ansible_ssh_transfer_method": "piped",
        "ansible_pipelining": "true",
        "ansible_python_interpreter": "/usr/bin/python3",
        "nodecheck_package": package,
        "nodecheck_enforce": "true",
        "nodecheck_preflight_options": "'--no-deep --timeout 120'",
    }

    def play():
        playbook = Path(sys.executable).with_name("ansible-playbook")
        options = [f"--extra-vars={name}={value}" for name, value in variables.items()]
        command = [playbook, "-i", "ep,", CHECKOUT / "packaging/ansible/site.yml", *options]
        own = {"PATH": "/usr/sbin:/usr/bin", "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, input="", capture_output=True, text=True, env=own).stdout

    assert "mounted noexec" in (said := play()), said
    assert pool.ep.run("systemctl is-active condor").returncode != 0
    pool.ep.sh(f"mount -o remount,exec {EXECUTE}")
    assert "failed=0" in (said := play()), said
    pool.wait_for_ad("NodeCheckGate")
