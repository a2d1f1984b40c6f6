"""Looking at the GPUs changes nothing, and ends in time for a monitor. The cards are stand-ins."""

import time

from stand_ins.nvidia import install_cards, install_helper

DEVICES = "stat -c '%n %a' /dev/nvidia*"


def test_no_run_lets_the_driver_set_the_machine_up_unless_it_is_deep(one_pool):
    ep = one_pool.ep
    install_cards(ep)
    one_pool.start()
    install_helper(ep)
    for fault in ("chmod 600 /dev/nvidia1", "rm /dev/nvidia-uvm"):
        before = ep.sh(f"{fault}; {DEVICES}")
        for command, user in (("", "root"), ("", "alice"), ("agent", "root"), ("cron", "condor")):
            ep.run(f"nodecheck {command} --only gpu", user)
            assert ep.sh(DEVICES) == before, (fault, command, user)
    ep.run("nodecheck --only gpu --deep")
    assert {"/dev/nvidia1 666", "/dev/nvidia-uvm 666"} <= set(ep.sh(DEVICES).splitlines())


def test_nagios_has_its_answer_within_ten_seconds_and_a_slow_wake_is_no_hang(one_pool):
    ep = one_pool.ep
    install_cards(ep)
    one_pool.start()
    for fault in ("echo 12 > /run/gpu/asleep", "touch /run/gpu/hang"):
        ep.sh(fault)
        began = time.monotonic()
        done = ep.run("nodecheck --format nagios")
        assert time.monotonic() - began < 10
        assert (done.returncode, "the NVIDIA driver" in done.stdout) == (3, True), done.stdout
    assert ep.run("nodecheck --format nagios --timeout 20").returncode == 2
