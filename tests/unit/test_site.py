"""Declared checks, classes of job and NHC's lines: from the text of a file to the report."""

import json
import re
import subprocess
import sys

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodecheck.condor.job_classes import on_the_job, refusal
from nodecheck.condor.jobs import classes_of
from nodecheck.model.declared import Amount, Bounds, Declared
from nodecheck.model.mount import Mount
from nodecheck.model.request import Mode, Request
from nodecheck.model.settings import SettingsError
from nodecheck.probes.host.remote_mounts import MountAnswer, RemoteMounts
from nodecheck.probes.site import hardware
from nodecheck.settings.nhc.checks import TRANSLATIONS
from nodecheck.settings.nhc.importing import import_settings
from nodecheck.settings.parse import parse
from periodic import Node
from samples import NOW, TIMEOUT, ad


def nodecheck(tmp_path, settings, *arguments):
    (tmp_path / "main.toml").write_text(settings)
    command = [sys.executable, "-m", "nodecheck", *arguments, "--config", "main.toml"]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def findings(tmp_path, settings):
    report = json.loads(nodecheck(tmp_path, settings, "--only=site", "--format=json"))
    return {check["id"].partition(".")[2]: check for check in report["checks"]}


TABLES = [
    ('memory = "1 MiB"', "ok", "(at least 1 MiB)"),
    ('memory = "900 TB"', "fail", "; it should be at least 900.0 TiB"),
    ("cpus = {max = 0}", "fail", "; it should be at most 0"),
    ('load = "9000 per cpu"', "ok", "the load over 1 minute is"),
    ('uptime = "9999 days"', "fail", "at least 9999 days"),
    ('path = "/"\nfree = "100%"', "fail", "(100%)"),
    ('path = "/nowhere"', "fail", "No such file"),
    ('mount = "/proc/sys/kernel/random"', "fail", "is not mounted"),
    ('mount = "/proc"\ntype = ["nfs", "nfs4"]', "fail", "type proc; it should have nfs or nfs4"),
    ('mount = "/proc"\noptions = ["rw", "!ro"]', "ok", "/proc is mounted"),
    ('path = "/tmp"\nwritable = false', "fail", "/tmp is not mounted read-only"),
    ('file_systems = "/nowhere"\nfree = "5%"', "skip", "is mounted at /nowhere"),
    ('file = "/nowhere"\nexists = false', "ok", "does not exist"),
    ('file = "/proc/sys/kernel/ostype"\ncontains = "Linux"', "ok", "ostype"),
    ('file = "/dev/null"\ncontains = "x"', "fail", "is not a file"),
    ('file = "/etc/passwd"\ncontains = "!root:*"', "fail", "has a line that matches root:*"),
    ('file = "/etc/passwd"\ncontains = "root:x:[[:digit:]]:[^a]*"', "ok", "exists"),
    ('file = "/proc/cpuinfo"\nis = "not-empty"', "ok", "exists"),
    ('mount = "/proc"\noptions = "relatime,rw"', "ok", "/proc is mounted"),
    ('file_systems = "/proc/"', "ok", "/proc is mounted"),
    (
        'command = ["sh", "-c", "kill -SEGV $$"]\nexit_status = 0',
        "fail",
        "sh was killed by signal 11",
    ),
    ('command_line = "*--only=site*"', "fail", "no process"),
    ('module = "no-such"', "fail", "not loaded"),
    ('account = "root"', "ok", "uid 0"),
    ('link = "nosuch0"', "fail", "no interface"),
    ('command = ["sh", "-c", "echo hot; exit 1"]', "warn", "hot"),
    ('command = ["echo", "$(false); exit 2"]', "ok", "$(false); exit 2"),
    ('command = "no-such-program"', "fail", "no program"),
    ('command = ["sleep", 99]\ntimeout = 1', "unknown", "no answer"),
    ('command = ["sleep", 99]\ntimeout = "1 s"\nblocks = "gpu"', "fail", "no answer"),
    ('command = "false"\nhosts = ["no-such-*"]', "skip", "no-such-*"),
    ('command = "false"\nexit_status = 0\nseverity = "warn"', "warn", "status 1, and not 0"),
]


def test_each_table_gives_its_finding(tmp_path):
    tmp_path.chmod(0o755)
    settings = "".join(f"[site.n{n}]\n{table}\n" for n, (table, *_) in enumerate(TABLES))
    found = findings(tmp_path, settings)
    for number, (table, status, words) in enumerate(TABLES):
        finding = found[f"n{number}"]
        assert (finding["status"], words in finding["summary"]) == (status, True), (table, finding)


@pytest.mark.needs_root
def test_env_does_not_hide_a_program_that_others_can_change(tmp_path):
    (program := tmp_path / "check").write_text("#!/bin/sh\n")
    program.chmod(0o777)
    found = findings(tmp_path, f'[site.x]\ncommand = ["env", "A=1", "{program}"]')["x"]
    assert (found["status"], f"can write {program}" in found["summary"]) == ("unknown", True)


def test_a_remedy_of_the_sites_is_advice_and_no_command(tmp_path):
    found = findings(tmp_path, '[site.x]\nfile = "/nowhere"\nremedy = """Call us\nreboot"""')
    assert found["x"]["remedy"] == "# Call us\n# reboot"


def test_the_firmwares_strings_and_memory_errors(tmp_path, monkeypatch):
    for name, text in {"bios_version": "2.1", "mc0/ue_count": "1", "mc0/ce_count": "7"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(hardware, "_DMI", str(tmp_path))
    monkeypatch.setattr(hardware, "_EDAC", str(tmp_path))
    assert [figure.value for figure in hardware.memory_errors(Declared())] == [1, 7]
    for wanted, differs in ((("2.*",), ""), (("1.9", "2.0"), "differs")):
        (sight,) = hardware.firmware_strings(Declared({"bios_version": wanted}))
        assert sight.differs == differs


def test_list_and_explain_show_the_policy_in_force(tmp_path):
    (tmp_path / "checks.d").mkdir()
    (tmp_path / "checks.d/raid.sh").write_text("#!/bin/sh\n")
    settings = """
        classes.atlas = 'Owner == "atlas"'
        site.big = {memory = "1 TiB", hosts = "no-such-*"}
        site.time = {process = "chronyd", blocks = "all"}
        checks."site.time" = {blocks = "atlas", timeout = 3}
    """
    rows = [" ".join(row.split()) for row in nodecheck(tmp_path, settings, "list").splitlines()]
    assert 'site.time atlas process = "chronyd"' in rows
    assert any(row.startswith("site.big (other hosts)") for row in rows)
    assert any(row.startswith("site.raid - Runs") for row in rows)
    text = nodecheck(tmp_path, settings, "explain", "site.time")
    assert 'atlas = TARGET.Owner == "atlas"' in text
    assert "Timeout: 3" in text
    listed = json.loads(nodecheck(tmp_path, settings, "list", "--format=json"))["checks"]
    assert listed[-1]["policy"]["files"] == [str(tmp_path / "checks.d/raid.sh")]


@pytest.mark.parametrize(
    ("written", "bounds"),
    [
        ('free = "5 GiB"', Bounds(Amount(5 * 2**30))),
        ('free = "1.5t"', Bounds(Amount(1.5 * 2**40))),
        ('Free = " 10 % "', Bounds(Amount(10, "%"))),
        ('used = "500MB"', Bounds(None, Amount(500 * 2**20))),
        ('free-inodes = {MIN = "1k", max = 2000}', Bounds(Amount(1000), Amount(2000))),
    ],
)
def test_amounts_as_people_write_them(written, bounds):
    asked = parse({"a": f'[site.x]\npath = "/"\n{written}'}).site["x"]
    assert list(asked.bounds.values()) == [bounds]


@pytest.mark.parametrize(
    ("pattern", "is_for"),
    [
        *((one, True) for one in ("gpu07", "GPU*", "*.example.org", "!cpu*", "/^gpu0[0-9]\\./")),
        ("{gpu[01-10].example.org}", True),
        *((one, False) for one in ("gpu7", "!gpu07", "{gpu[1-9].example.org}", "/^example/")),
    ],
)
def test_hosts(pattern, is_for):
    assert Declared(hosts=(pattern,)).is_for("gpu07.example.org") is is_for


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[site.a]\nmount = "/a"\n[site.mount]\nmount = "/b"\nfree = 5',
            'line 5: site.mount.free: .*"5 GiB"',
        ),
        ('[site.a]\nprocess = "x"\nfree = "5G"', "line 3: site.a.free: it needs mount or path"),
        ('[site.a]\nmuont = "/a"', "line 2: .*did you mean mount"),
        ('\n[site.a]\nblocks = "all"', "line 2: site.a: it checks nothing"),
        ('[site]\nmount = "/a"', r"line 2: .*such as \[site.NAME\]"),
        ('[site."a b"]\nmount = "/a"', "line 1: .*letters, digits"),
        ('[site.a]\ncommand = "df -h | grep x"', "line 2: .*No shell reads it"),
        ('[site.a]\nfile = "/a"\ncontains = "/(/"', "line 3: .*not a valid regular expression"),
        ('[site.a]\nfile = "/dev/nvidia*"', "line 2: .*has a wildcard"),
        ('[site.a]\nprocess = "!miner"', "line 2: .*running = false"),
        ("[site.a]\nport = 70000", "line 2: .*1 to 65535"),
        ('[site.a]\nconnect = "a..b:80"', "line 2: .*a host and its port"),
        ("[site.a]\nload = 1\n[site.A]\nload = 2", "line .: site.A: .*name of site.a"),
        ('[site.a]\nfile = "/a"\nmode = 644', "line 3: .*in quotes"),
        ('[site.a]\nload = 1\nhosts = "n[01-20]"', "line 3: .*needs braces"),
        ('[site.a]\nload = 1\nhosts = "a*, b*"', "line 3: .*several patterns"),
        ("[site.a]\nload = {min = 2, max = 1}", "line 2: .*min is above max"),
        (
            '[site.a]\nload = 1\nblocks = "atlass"\n[classes]\natlas = "true"',
            "line 3: .*mean atlas",
        ),
        ('[site.a]\nload = 1\npublish = "A = 1"', "line 3: .*not a name"),
        (
            'site.a = {load = 1, publish = "A"}\nsite.b = {load = 1, publish = "a"}',
            "line 2: .*another check",
        ),
        ('[site.a]\nremove = ["fre"]', "line 2: .*did you mean free"),
        ("[classes]\ngpu = 'true'", "line 2: .*built in"),
        ("[classes]\na = 'Owner = \"x\"'", "line 2: .*to compare, write =="),
        ("[classes]\na = \"Owner == 'x'\"", "line 2: .*double quotes"),
        ("[classes]\na = 'regex(\"a\", Owner)'", "line 2: .*did you mean regexp"),
        ("[classes]\na = 'true) || (true'", "line 2: .*expected an operator"),
        ("[classes]\na = ''", "line 2: .*expected a value"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_cause(text, message):
    with pytest.raises(SettingsError, match=f"a.toml, {message}"):
        parse({"a.toml": text})


def test_a_later_file_changes_and_removes():
    first = """
        skip = "vm"
        mounts.required = ["/a", "/b"]
        classes = {one = "true", two = "true"}
        site.gone = {load = 1, blocks = "one"}
        site.kept = {path = "/", free = "1%", writable = true, blocks = "all"}
        checks."site.gone".severity = "warn"
    """
    later = """
        remove = "skip"
        mounts = {remove = "required", required = "/b"}
        classes.remove = "one"
        site.gone.remove = true
        site.never-set.remove = true
        site.kept = {remove = ["writable", "blocks"], free = "2%"}
    """
    result = 'mounts.required = "/b"\nclasses.two = "true"\nsite.kept = {free = "2%"}'
    assert parse({"a": first, "b": later}) == parse({"a": "site.kept.path = '/'", "b": result})


PIECES = ("Owner", "MY.x", "1", '"a"', "true", "size(", "(", ")", "{", "}", "[", "]", ",", "?", ":")


@given(
    st.lists(
        st.sampled_from((*PIECES, "&&", "==", "!", "-", "is", "?:", ";", '"', "\\")), max_size=7
    )
)
def test_what_passes_for_a_class_is_one_expression_to_htcondor(pieces):
    try:
        test = on_the_job(" ".join(pieces))
    except ValueError:
        return
    assert classad2.ExprTree(refusal({"a": test})).eval() in ("", "a,")


def test_why_finds_a_jobs_classes():
    classes = {
        "a": 'Who == "TARGET.x"',
        "b": "RequestCpus / 0",
        "c": "Nothing > 1",
        "d": "RequestCpus",
    }
    slots = refusal({name: on_the_job(text) for name, text in classes.items()})
    job = ad(Owner="TARGET.x", Who="/Expr(Owner)/", RequestCpus=2)
    assert classes_of(job, slots) == ("a", "d")


def test_automounts_rest_only_while_all_is_well():
    node, mounts = Node(), RemoteMounts({"/m": Mount("/m", "nfs", "s:/m")})
    node.hook(mounts, {"/m": MountAnswer()})
    node.hook(mounts, {"/m": MountAnswer()}, Request(Mode.CRON, spares_automounts=True))
    assert node.state.mounts_answered == NOW + 300
    assert node.hook(mounts, (MountAnswer, {"/m": TIMEOUT}))["Code"] == "mounts.remote:hangs"
    assert node.state.mounts_answered == 0


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("* || systemctl restart sshd", "a shell command"),
        ("* || check_cmd_status -r 0 service sshd restart", "may change the node"),
        ("* || check_fs_free / 5% || reboot", "needs a shell"),
        ("* || check_fs_free $(cat /x) 5%", "needs a shell"),
        ("n1 || X=/a\n* || check_fs_free $X 5%", "differs between hosts"),
        ("* || check_fs_mount_rw -f /{a,b}", "the shell expands"),
        ("* || check_file_contents /a 'Port @(22|23)'", "extended globs"),
        ("* || check_cmd_status -r 0 type ls", "needs a shell"),
        ("* || check_fs_free /", "no amount"),
        ("* || check_hw_physmem lots lots", "expected an amount"),
        ("* || check_hw_eth", "too few arguments"),
        ("* || check_file_test -N /a", "option -N"),
        ("* || check_file_test -e '/a", "closing quotation"),
        ("@compute@ || check_hw_eth eth0", "another program"),
        ("{n[1-2,5]} || check_hw_eth eth0", "one range"),
        ("{a.test} || check_hw_eth eth0", "lacks a number"),
        ("check_hw_eth eth0", "HOSTS"),
    ],
)
def test_a_line_that_cannot_be_translated_becomes_a_comment_that_says_why(line, why):
    result = import_settings(line)
    assert (parse({"a": result.text}).site, result.untranslated) == ({}, 1)
    assert re.search(why, result.text.rpartition("# Not translated: ")[2])


def test_variables_continued_lines_and_actions():
    conf = """
        * || export WHERE="/my data"
        * || check_fs_mount -r -e 'reboot' \\
             -f "$WHERE"  # a comment
        * || check_ps_service -0 -k miner
    """
    settings = parse({"a": import_settings(conf).text})
    mount, process = settings.site.values()
    assert (mount.words, process.flags) == ({"mount": ("/my data",)}, {"running": False})
    assert [(one.blocks, one.severity) for one in settings.checks.values()] == [
        (("all",), None),
        (None, "warn"),
    ]


@pytest.mark.parametrize(
    "change", ["D+=/more", "unset D", "read D < /etc/x", "export E=1 D=$(pwd)"]
)
def test_a_variable_that_may_have_changed_is_not_filled_in(change):
    result = import_settings(f"* || D=/a\n* || {change}\n* || check_file_test -d $D")
    assert (result.names, "$D is not known" in result.text) == ({}, True)


def test_a_command_gets_what_the_file_exports_and_nhcs_own_settings_count():
    conf = """
        * || export PATH="$PATH:/opt/x"
        * || export MARK_OFFLINE=0
        n1 || export ONLY=here
        * || check_cmd_status -r 0 tool
        * || check_fs_used / 100%
    """
    settings = parse({"a": (text := import_settings(conf).text)})
    tool, disk = settings.site.values()
    assert tool.words["command"] == ("env", "PATH=/sbin:/usr/sbin:/bin:/usr/bin:/opt/x", "tool")
    assert disk.bounds["used"] == Bounds(None, Amount(99, "%"))
    assert "NHC also gave it ONLY" in text
    assert not any(one.blocks for one in settings.checks.values())


WORDS = (
    "-t",
    "-f",
    "-m",
    "/a",
    "5%",
    "1",
    "''",
    "'",
    '"',
    "$X",
    "\\",
    "!",
    "/(/",
    "\x7f",
    "é",
    "\n",
)


@given(st.sampled_from(sorted(TRANSLATIONS)), st.lists(st.sampled_from(WORDS), max_size=5))
def test_whatever_is_imported_is_valid_settings(check, words):
    result = import_settings(f"* || {check} {' '.join(words)}")
    assert len(parse({"a": result.text}).site) == len(result.names)
