"""What NHC's lines become. tests/nhc_rows.py has those that are also tried on a host."""

import re
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodecheck.model.declared import Declared
from nodecheck.model.facts import Unavailable
from nodecheck.model.patterns import finds
from nodecheck.probes.site import process_table, system
from nodecheck.settings.nhc.importing import import_settings
from nodecheck.settings.nhc.matching import pattern_for
from nodecheck.settings.nhc.words import Untranslatable, commands_in, expand, lines_in
from nodecheck.settings.parse import parse


def settings_of(*lines):
    result = import_settings("".join(f"{line}\n" for line in lines))
    assert result.untranslated == 0, result.text
    return parse({"a": result.text})


def test_every_command_and_assignment_of_a_line_counts():
    settings = settings_of(
        "* || export LANG=C; check_fs_mount_rw -f /scratch && check_cmd_status true",
        "* || export NHC_RM=slurm MARK_OFFLINE=0",
        "* || check_hw_eth eth0",
    )
    assert [one.blocks for one in settings.checks.values()].count(("all",)) == 2
    assert settings.override("site.hw-eth-eth0").blocks is None
    assert settings.site["fs-mount-rw-scratch"].words["options"] == ("rw",)
    assert ("env", "LANG=C", "true") in (one.words.get("command") for one in settings.site.values())


def test_a_variable_of_some_hosts_holds_on_those():
    settings = settings_of(
        "n* || D=/a MARK_OFFLINE=no", "n* || check_file_test -d $D", "* || check_hw_eth eth0"
    )
    assert settings.site["file-test-a"].words["file"] == ("/a",)
    assert not any(one.blocks for one in settings.checks.values())


@pytest.mark.parametrize(
    ("line", "table"),
    [
        (r"check_cmd_dmesg -m '!/I.O error\|Machine check/'", '"!/I.O error|Machine check/"'),
        ("check_cmd_dmesg -m '!*x*' stray", 'command = ["dmesg"]'),
        ("check_file_test -L -e /a", 'is = ["link"]\nfollow_links = true'),
        ("check_file_contents /proc/mdstat '!/_/'", "may_be_missing = true"),
        ("check_net_ping gw", '"-c", "1", "-t", "2", "-w", "1", "gw"]'),
        ("check_net_ping -c 15 -w 20 gw", '"15", "-t", "2", "-w", "20", "gw"]'),
        ("check_net_ping -c 15 -w 20 gw", "timeout = 30"),
        ("check_ps_loadavg '' 010 $((2*HW_CORES))", 'load_5min = 7.99\nload_15min = "2 per core"'),
        ("check_fs_mount_rw /a '' nfs ro", 'options = ["rw"]'),
        ("check_fs_ifree / 2G", "free_inodes = 2000000000"),
        ("export TMPDIR=/a; check_cmd_status true", '"TMPDIR=/a"'),
    ],
)
def test_a_line_keeps_its_meaning(line, table):
    assert table in import_settings(f"* || {line}\n").text


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ('check_cmd_output -m "$HW_THREADS" nproc', "only a load"),
        ("N=$HW_CORES; check_hw_cpuinfo 1 $N", "only a load"),
        ("if true; then check_hw_eth a; check_hw_eth b; fi", "a shell command"),
        ("test -d /a && check_hw_eth a", "a shell command"),
        ("LANG=C check_cmd_status true", "for one command"),
        ("exit 0", "NHC stops here"),
        ("check_file_test -e ~/a", "needs a shell"),
        ("check_file_test -e ${A:-/a}", "needs a shell"),
        ("check_file_test -rw /a", "option -rw"),
        ("check_file_test -e '/a b'", "a second time"),
        ("check_file_stat -m 644 /a", "write 0644"),
        ("check_fs_free /a/ 5%", "write /a"),
        ("check_fs_free /a 1.5G", "that NHC reads"),
        ("check_hw_physmem 1g", "too few"),
        ("check_hw_ib 100 mlx5_0", "mlx5_0:1"),
        ("check_hw_eth 'eth[01]'", "is a pattern"),
        ("check_ps_loadavg 2.5", "whole number"),
        ("check_ps_daemon sshd '!root'", "is a pattern"),
        ("check_cmd_output -m '!/^$/' date", "empty line"),
        ("check_cmd_output -m '/(?i)a/' date", "something else"),
        ("check_cmd_status -m a date", "option -m"),
        ("check_cmd_status -r 1 check_hw_eth a", "a function"),
        ("check_cmd_status -t 90 date", "from 1 to 55"),
        ("PATH=$OTHER; check_cmd_status date", "PATH is not known"),
        ("check_dmi_raw_data_match '!/a/'", "a space after"),
        ("check_net_socket -p tcp -s '!LISTEN' -l '*:22'", "that listens"),
    ],
)
def test_or_says_that_it_cannot(line, why):
    result = import_settings(f"* || {line}\n")
    assert (result.names, result.untranslated) == ({}, 1)
    assert why in result.text.rpartition("# Not translated: ")[2]


@pytest.mark.parametrize(
    ("conf", "note"),
    [
        ("n1 || MARK_OFFLINE=0\n* || check_hw_eth a\n", "MARK_OFFLINE is not known"),
        ("* || DF_FLAGS=-Tkl\n* || check_fs_free /a 5%\n", "does not heed DF_FLAGS"),
        ("* || export A=$(date)\n* || check_cmd_status true\n", "also gave it A"),
        ("* || check_file_contents /a '/^\\$b/'\n", "drops a single backslash"),
        ("* || check_hw_eth a", "no line break"),
    ],
)
def test_or_has_a_note_on_how_it_differs(conf, note):
    result = import_settings(conf)
    assert (result.noted, bool(re.search(f"# Note: .*{note}", result.text))) == (1, True)


def bash(script, *arguments, text=""):
    command = ["bash", "-fc", script, "bash", *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=7).map("".join)


@given(joined("a", " ", "  ", "'", '"', '"$V"', "'a  b'", "\\", "\\\\", "$V", "${V}", "$E", "#"))
def test_words_are_those_that_bash_gives_a_check(written):
    values = {"V": " x 'y' \\ #", "E": ""}
    try:
        (line,) = lines_in(f"* || show {written} end\n")
        (command,) = commands_in(line.command)
        ours = [word for one in command[1:] for word in expand(one, values)]
    except Untranslatable:
        return
    script = 'show() { for w; do echo "$w"; done; }; V=$1 E=; read LINE; eval $LINE'
    assert bash(script, values["V"], text=f"show {written} end\n").stdout.splitlines() == ours


TEXTS = ("a", "ab", "a b", "d", "1", "a*", "\\", "a.b", " a", "]")


@given(
    joined("a", "b", " ", "*", "?", ".", "\\*", "\\d", "[a-c]", "[!a]", "[[:digit:]]", "[]a]")
    | joined(
        "a", "b*", ".", "|", "^", "$", "\\d", "\\w", "\\<", "\\>", "\\.", "[\\d]", "(a|1)"
    ).map("/{}/".format)
)
def test_a_pattern_matches_what_bash_matches(match):
    test = "=~" if match.startswith("/") else "=="
    script = f'p=$1; shift; for t; do [[ $t {test} $p ]] && echo "$t"; done'
    theirs = bash(script, match.strip("/"), *TEXTS).stdout.splitlines()
    assert [text for text in TEXTS if finds(pattern_for(match), [text])] == theirs


def test_a_process_whose_arguments_cannot_be_read_is_not_called_missing(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(process_table, "read_head", lambda *_: released.wait() and "")
    monkeypatch.setattr(
        system, "outside_jobs", lambda: [process_table.ProcessEntry(7, "7 (logd) D 1 7")]
    )
    with pytest.raises(Unavailable, match=r"process 7 \(logd\) is stuck"):
        list(system.processes(Declared({"command_line": ("*/sbin/logd*",)})))
    released.set()
