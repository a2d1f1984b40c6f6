"""The real command, with site checks as the faults."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from nodecheck.cli.main import nodecheck
from nodecheck.condor.dropin import dropin, including
from testpool.host import wait_until


class Node:
    def __init__(self, folder):
        self.folder = folder
        (folder / "checks.d").mkdir()
        self.settings("")
        self.environment = {"PATH": "/usr/bin:/bin", "NODECHECK_STATE_DIR": str(folder / "state")}

    def settings(self, text):
        (self.folder / "nodecheck.toml").write_text(text)

    def script(self, name, body):
        (path := self.folder / "checks.d" / name).write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def command(self, arguments):
        config = ["--config", str(self.folder / "nodecheck.toml")]
        return [sys.executable, "-m", "nodecheck", *config, *arguments.split()]

    def run(self, arguments, **environment):
        env = {**self.environment, **environment}
        return subprocess.run(self.command(arguments), capture_output=True, text=True, env=env)

    def checks(self, arguments=""):
        report = json.loads(self.run(f"--only site --format json {arguments}").stdout)
        return {check["id"]: check for check in report["checks"]}

    def ad(self, arguments="--only site,config.settings", **environment):
        done = self.run(f"cron {arguments}", **environment)
        assert done.returncode == 0
        assert done.stdout.endswith(("\n-\n", "\n- update:true\n"))
        return dict(line.split(" = ", 1) for line in done.stdout.splitlines()[:-1])


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


@pytest.mark.parametrize(
    ("status", "plain", "strict", "nagios"),
    [(0, 0, 0, 0), (1, 0, 1, 1), (2, 1, 1, 2), (9, 3, 3, 3)],
)
def test_exit_status(node, status, plain, strict, nagios):
    node.script("only", f"exit {status}")
    runs = (node.run(f"--only site {option}") for option in ("", "--strict", "--format nagios"))
    assert [done.returncode for done in runs] == [plain, strict, nagios]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--only disk.exeute", "did you mean disk.execute?"),
        ("--timeout nan", "seconds"),
        ("--user no-such-account", "no account named"),
        ("explain gpus", "did you mean gpu?"),
    ],
)
def test_wrong_usage_exits_2(node, arguments, says):
    done = node.run(arguments)
    assert (done.returncode, says in done.stderr) == (2, True)


def test_bad_settings_stop_a_person_and_not_the_hook(node):
    node.settings("[publish]\nnode_is_healthy = true")
    healthy = node.ad()
    node.settings("oops = 1")
    assert node.run("").returncode == 2
    assert node.run("--format nagios").returncode == 3
    ad = node.ad()
    assert ad["NodeCheckUnknown"] == '"config.settings"'
    assert "line 1" in ad["NodeCheckReason"]
    assert ad.keys() == healthy.keys() >= {"NODE_IS_HEALTHY"}


def test_wrong_usage_of_the_hook_is_an_ad_that_keeps_the_last_block(node):
    node.settings('[checks."site.disk"]\nblocks = "all"')
    node.script("disk", "exit 2")
    assert node.ad()["NodeCheckAcceptsJobs"] == "false"
    ad = node.ad("--no-such-option")
    assert (ad["NodeCheckStatus"], ad["NodeCheckAcceptsJobs"]) == ('"unknown"', "false")


def test_the_hook_ends_within_its_period_and_is_valid_for_three(node):
    node.script("slow", "sleep 6")
    assert "no answer" in node.ad(NODECHECK_PERIOD="4")["NodeCheckReason"]
    node.script("slow", ":")
    ad = node.ad(NODECHECK_PERIOD="1h")
    assert int(ad["NodeCheckValidUntil"]) - int(ad["NodeCheckTime"]) == 3 * 3600


def test_site_checks(node):
    node.settings('skip = "site.off"\n[checks."site.slow"]\ntimeout = 1')
    node.script("good.sh", "echo 'all fine | used=3'; echo more")
    node.script("flood", "yes | head -c 9000000; exit 1")
    node.script("slow", "sleep 99")
    node.script("off", f"touch {node.folder}/ran")
    node.script("good.sh.rpmnew", "exit 2")
    node.script("forgotten", "exit 2").chmod(0o644)
    (node.folder / "checks.d/README").write_text("Not a script")
    checks = node.checks()
    statuses = {id_: check["status"] for id_, check in checks.items()}
    assert statuses == {
        "site.flood": "warn",
        "site.forgotten": "skip",
        "site.good": "ok",
        "site.slow": "unknown",
    }
    assert checks["site.good"]["summary"] == "all fine"
    assert checks["site.flood"]["evidence"]["output"][-1] == "[cut]"
    assert not (node.folder / "ran").exists()


@pytest.mark.needs_root
def test_root_runs_nothing_that_another_account_can_write(node):
    os.chown(node.script("theirs", f"touch {node.folder}/ran"), 4001, 0)
    assert node.checks()["site.theirs"]["status"] == "unknown"
    assert not (node.folder / "ran").exists()


@pytest.mark.needs_root
def test_root_trusts_neither_anothers_interpreter_nor_anothers_link(node):
    os.chown(interpreter := shutil.copy("/bin/sh", node.folder), 4001, 0)
    node.script("ours", "").write_text(f"#!{interpreter}\n")
    assert "will not run" in node.checks()["site.ours"]["summary"]
    (node.folder / "nodecheck.toml").unlink()
    (node.folder / "nodecheck.toml").symlink_to(node.folder / "checks.d/ours")
    os.lchown(node.folder / "nodecheck.toml", 4001, 0)
    assert "will not follow" in node.run("list").stderr


def test_a_site_checks_secret_is_not_published(node):
    node.script("leaky", "echo 'refused with password=hunter2'; exit 2")
    assert node.ad()["NodeCheckReason"] == '"site.leaky: refused with password=(secret)"'


def test_only_a_new_verdict_asks_for_an_update(node):
    def ending(status):
        node.script("only", f"date +%N; exit {status}")
        return node.run("cron --only site").stdout.splitlines()[-1]

    assert [ending(status) for status in (2, 2, 0)] == ["- update:true", "-", "- update:true"]


def test_closed_standard_streams_do_not_mix_up_a_childs_descriptors(node):
    node.script("only", "[ -S /proc/self/fd/4 ]")  # the marker by which a stuck child is known
    command = ["sh", "-c", 'exec "$@" <&- 2>&-', "sh", *node.command("--only site")]
    assert b"1 ok" in subprocess.run(command, capture_output=True, env=node.environment).stdout


def test_a_misspelt_site_check_is_not_passed_over(node):
    node.script("scratch", "exit 2")
    node.settings('[checks."site.scrach"]\nblocks = "all"')
    assert "did you mean scratch?" in node.checks()["site.scrach"]["summary"]


def test_what_a_site_check_leaves_running_is_ended(node):
    node.script("untidy", "timeout 99 sleep 99 & echo $!; sleep 0.2")
    assert has_ended(node.checks()["site.untidy"]["summary"])


def has_ended(pid):
    command_line = Path(f"/proc/{pid}/cmdline")
    return not command_line.exists() or not command_line.read_text()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("command", ["", "cron"])
def test_a_stop_signal_leaves_no_child(node, stop, command):
    pid_file = node.folder / "pid"
    node.script("slow", f"trap '' TERM INT; echo $$ > {pid_file}; exec sleep 99")
    arguments = node.command(f"{command} --only site")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=node.environment) as process:
        pid = wait_until(lambda: pid_file.exists() and pid_file.read_text().strip(), "the script")
        process.send_signal(stop)
        assert (b"NodeCheckVersion" in process.stdout.read()) == bool(command)
    assert process.returncode == (0 if command else 128 + stop)
    assert has_ended(pid)


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_progress_and_colour(node, environment, coloured):
    node.script("slow", "sleep 1.5; exit 2")
    ours, theirs = pty.openpty()
    env = {**node.environment, **environment, "TERM": "xterm"}
    subprocess.run(node.command("--only site"), stdout=theirs, stderr=theirs, env=env)
    shown = os.read(ours, 65536)
    assert b"waiting for the site check slow" in shown
    assert (b"\x1b" in shown) == coloured


def test_a_pipe_gets_plain_text(node):
    node.script("bad", r"printf 'red \033[31malert'; exit 2")
    done = node.run("--only site")
    assert "red ?[31malert" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_list_and_explain_show_the_settings(node):
    node.settings('[checks."disk.log"]\nblocks = "gpu"\nwarn_free_mib = 7')
    assert "disk.log gpu LOG has room" in " ".join(node.run("list").stdout.split())
    assert "warn_free_mib = 7" in node.run("explain disk.log").stdout


def test_explain_lists_each_code_with_its_remedy(node):
    shown = " ".join(node.run("explain disk.execute").stdout.split())
    assert "noexec Remount it without noexec." in shown
    assert "bug Run it again with --debug" in shown
    assert node.run("explain disk.execute:noexec").stdout.split() == shown.split()
    entries = json.loads(node.run("list --format json").stdout)["checks"]
    (execute,) = (entry for entry in entries if entry["id"] == "disk.execute")
    assert {"code": "noexec", "remedy": "Remount it without noexec."} in execute["codes"]


def test_the_json_has_each_problems_code_and_subjects(node):
    script = node.script("bad", "echo ib0 is down; exit 2")
    found = node.checks()["site.bad"]
    assert (found["code"], found["subjects"]) == ("reported", [str(script), "ib0 is down"])


@pytest.mark.parametrize("command", ["", *nodecheck.list_commands(None)])
def test_every_command_takes_debug(command):
    assert "--debug" in CliRunner().invoke(nodecheck, [*command.split(), "--help"]).output


@pytest.mark.parametrize("command", ["--format json", "cron"])
def test_debug_gives_each_probes_time_and_outcome_on_stderr_alone(node, command):
    node.settings('[checks."site.slow"]\ntimeout = 1')
    node.script("slow", "sleep 99")
    node.script("good", ":")
    plain, debugged = (node.run(f"{command} --only site {option}") for option in ("", "--debug"))
    assert re.search(r"debug: +\d+ ms  run_site_script good: answered\n", debugged.stderr)
    assert re.search(r"debug: +\d{4} ms  run_site_script slow: timeout: no answer", debugged.stderr)
    assert "debug:" not in plain.stderr + debugged.stdout


BUGS = {
    "probe": "import nodecheck.probes.site.scripts as m; m.run = lambda *_, **__: 1 / 0",
    "check": "import nodecheck.checks.site._script as m; m.without_secrets = lambda _: 1 / 0",
    "verdict": "import nodecheck.node.hook as m; m.agent_report.load = lambda: 1 / 0",
}


@pytest.mark.parametrize("place", BUGS)
def test_debug_gives_the_traceback_of_a_bug(node, place):
    node.script("good", ":")
    program = f"{BUGS[place]}; from nodecheck.__main__ import main; main()"
    command = [sys.executable, "-c", program, *node.command("cron --only site")[3:]]
    plain, debugged = (
        subprocess.run([*command, *option], capture_output=True, text=True, env=node.environment)
        for option in ([], ["--debug"])
    )
    assert 'NodeCheckStatus = "unknown"' in plain.stdout
    assert plain.stderr == ""
    assert re.search(r"(?s)Traceback.*in <lambda>.*ZeroDivisionError", debugged.stderr)


def test_the_dropin_holds_any_plain_path_and_refuses_a_macro():
    packaged = including("/lib")
    text = dropin(["/my python", "-m", "nodecheck"], False, packaged)
    assert 'ARGS = "-m nodecheck cron --watch"' in text
    assert "gate.conf" not in text
    for program, include in (("/opt/$(X)/nodecheck", packaged), ("/bin/x", including("/$(X)"))):
        with pytest.raises(ValueError, match="cannot hold"):
            dropin([program], True, include)


@pytest.mark.parametrize(
    "arguments", ["why 1.0", "pool", "try host", "diff host", "condor-config --enforce"]
)
def test_each_command_loads_all_the_probes_that_it_needs(arguments):
    command = [sys.executable, "-m", "nodecheck", *arguments.split()]
    environment = {"CONDOR_CONFIG": "/dev/null"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.stdout + done.stderr
    assert "Traceback" not in done.stderr
