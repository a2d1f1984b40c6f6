"""`diff`, from what probes told to what is printed; and the probe itself, under each shell."""

import json
import os
import subprocess

import click
import pytest

from nodecheck.condor import events
from nodecheck.condor.events import Event
from nodecheck.pool.builds import build_in
from nodecheck.pool.diff import conclude, mentions, render
from nodecheck.pool.diff.errand import errand_for
from nodecheck.pool.diff.evidence import JobEvidence
from nodecheck.pool.diff.peers import peers_of
from nodecheck.pool.diff.topics import TOPICS
from nodecheck.pool.diff.view import view_of
from nodecheck.pool.diff.wishes import Wishes, wishes_of
from nodecheck.pool.nodes import Node
from nodecheck.pool.trial import TryOptions, Visit
from nodecheck.settings.parse import parse
from nodecheck.system.accounts import name_of_account
from samples import ad

NOW = 1_800_000_000
LISTS = [name for name, topic in TOPICS.items() if topic.absent]


def visit(number, facts, status=0):
    """Each fact is `topic|key|value`, in which # stands for the node's number."""
    own = ["own|scratch|/execute/dir_#1", "own|10.0.0.#|10.0.0.#", f"clock||{NOW}"]
    lists = (f"list|{name}|complete" for name in LISTS)
    lines = ["probe|began|yes", *own, *lists, *facts, "probe|ended|yes"] if not status else []
    output = "".join(f"{line}\n" for line in lines).replace("|", "\t").replace("#", str(number))
    log = [Event(events.EXECUTING, NOW, "n", ""), Event(events.ENDED, NOW, "", "", status)]
    return Visit(f"n{number}.test", f"7.{number}", log, output)


def said(*words):
    return [mentions.Testimony("1.0", "stderr", line) for line in words]


def diff(bad, good, other=None, words=()):
    visits = visit(1, bad), visit(2, good), visit(3, good if other is None else other)
    return conclude(visits, said(*words))


def shown(found, verbose):
    return click.unstyle(render.as_text(found, verbose))


def summaries(found):
    return [one["summary"] for one in json.loads(render.as_json(found))["differences"]]


EACH_NODES_OWN = [
    "variable|HOSTNAME|n#",
    "variable|URL|http://n#.test:80/10.0.0.#",
    "variable|CACHE|/execute/dir_#1/cache",
    "variable|JOB|job-7.#-slot1_#",
    "variable|CUDA_VISIBLE_DEVICES|GPU-0123456#",
    "variable|CONDOR_STARTER_PID|#",
    "account|name|cndrusr#",
    "account|id|50#",
    "group|cndrusr#|among its groups",
    "group|70#|among its groups",
    "host|n#.test|10.0.0.#",
    "etc|/etc/n#.conf|there",
    "limit|processes|9634# processes",
    "room|/execute/dir_#1|#00000",
    "mount-options|/data|rw,clientaddr=10.1.1.#",
    "attribute|CHECKPOINT|time() > 180 + #",
    'attribute|NodeCheckReason|"#"',
    "automount|/cvmfs|there",
    "mount|/cvmfs/repo#|mounted (fuse)",
    "cpu-speed||#00000",
]


def test_what_is_each_nodes_own_is_no_difference_even_against_one_good_node():
    found = conclude([visit(1, EACH_NODES_OWN), visit(2, EACH_NODES_OWN)], [])
    assert shown(found, False).startswith("ok      n1.test: no difference\n")


@pytest.mark.parametrize(
    ("bad", "good", "other", "expected"),
    [
        ("variable|A|1", "variable|A|2", "variable|A|3", ""),
        ("", "variable|A|2", "variable|A|3", "The variable A is not set; on the others, 2"),
        ("", "program|a|/bin/a", "", ""),
        ("host|x|!not found", "host|x|1.1.1.1", "host|x|1.1.1.2", "x is not found"),
        ("list|program|!not answering", "program|a|/bin/a", None, "list is not answering"),
        ("limit|open files|64 files", "limit|open files|unlimited", None, "files is 64 files"),
        ("room|/tmp|0", "room|/tmp|900000", "room|/tmp|80000000", "free of /tmp is 0 KiB"),
        ("room|/tmp|2000000", "room|/tmp|90000000", None, ""),
        ("cpu-speed||1000", "cpu-speed||4000", "cpu-speed||9000", "speed is 1,000 steps/s"),
        (f"clock||{NOW - 7200}", "", None, "The clock is 2 h behind this host's"),
        ("mount-state|/x|!not answering", "", None, "/x is not answering"),
        ("mount-options|/x|ro,size=1", "mount-options|/x|rw,size=2", None, "mounted with ro;"),
        ("variable|P|" + "/a:" * 200 + "/bad", "variable|P|" + "/a:" * 200, None, "/bad"),
    ],
)
def test_what_counts(bad, good, other, expected):
    found = summaries(diff([bad], [good], None if other is None else [other]))
    assert [expected in one for one in found] == [True] * bool(expected), found


GOOD = [
    *(f"program|tool{n}|/bin/tool{n}" for n in range(40)),
    "limit|open files|1024 files",
    "package|python3-numpy|2",
    "flag|avx2|there",
    "mount|/data|mounted (nfs)",
    "path|/data/in|a folder (read)",
]
BAD = ["limit|open files|64 files", "variable|AREA|/gone", "path|/data/in|!missing"]


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("sh: 1: tool31: not found", "The program tool31 is missing"),
        ("cd: can't cd to /gone/bin", "The variable AREA is /gone"),
        ("OSError: Too many open files", "The limit on open files is 64"),
        ("No module named 'numpy'", "The package python3-numpy is not installed"),
        ("killed by signal 4", "The CPU flag avx2 is missing"),
        ("cannot open /data/in/a.txt", "/data is not mounted"),
    ],
)
def test_the_jobs_words_decide_what_comes_first(words, first):
    lines = shown(diff(BAD, GOOD, words=[words]), False).splitlines()
    assert (first in lines[1], words in " ".join(lines[2:4])) == (True, True), lines


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("bind EADDRINUSE null:8888", [True]),
        ("Port 8888 is taken", [True]),
        ("OSError: Address already in use", [False]),
        ("read 8888 events, then crashed", []),
    ],
)
def test_a_port_in_use_counts_only_if_the_words_point_to_it(words, named):
    in_use = ["port|8888|in use", "port|40095|in use"]
    found = json.loads(render.as_json(diff(in_use, [], words=[words])))
    assert [one["named"] for one in found["differences"]] == named


def test_many_of_a_kind_are_one_entry_until_all_are_asked_for():
    found = diff(BAD, GOOD)
    brief, whole = shown(found, False), shown(found, True)
    assert ("40 programs are missing" in brief, "tool39" in brief) == (True, False)
    assert ("1 more difference" in brief, "tool39" in whole) == (True, True)


def test_the_site_check_is_valid_and_a_strange_name_gets_none():
    table = json.loads(render.as_json(diff([], ["program|g++|/bin/g++"])))["site_check"]
    assert list(parse({"offered": table}).site) == ["g"]
    assert "[site" not in shown(diff([], ['program|a"b|/bin/a"b']), False)


def test_text_from_a_node_stays_text_and_keeps_its_secrets():
    bad = ["variable|\x1b[2J[red]|\x1b]0;x\x07{0}", "variable|PROXY|http://me:hush@proxy"]
    found = diff([*bad, "variable|TOKEN|(withheld) 4242 6"], ["variable|TOKEN|(withheld) 1 6"])
    for text in (shown(found, True), render.as_json(found)):
        assert [word for word in ("\x1b", "\x07", "hush", "4242") if word in text] == []
        assert [word for word in ("[red]", "TOKEN", "@proxy") if word not in text] == []


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [((9, 0, 0), "fail"), ((9, 9, 9), "unknown"), ((0, 9, 0), "unknown"), ((0, 9, 9), "unknown")],
)
def test_a_probe_that_fails_accuses_the_suspect_only_if_another_ran(statuses, expected):
    found = conclude([visit(n, [], status) for n, status in enumerate(statuses)], [])
    assert found.status.value == expected
    assert "exit status 9" in " ".join(shown(found, False).split())


@pytest.mark.parametrize(
    ("words", "paths", "hosts"),
    [
        ("/execute/dir_12/job: 2: cannot open '/a/b.txt'.", ["/a", "/a/b.txt"], []),
        ("GET https://me@data.example.org/a/b failed", [], ["data.example.org:443"]),
        ("curl: (7) Failed to connect to squid port 3128", [], ["squid:3128"]),
        ("curl: (6) Could not resolve host: store", [], ["store"]),
        ("at 12:30:01 in a.b.c, and/or $(reboot) /x/$(reboot)", ["/x"], []),
    ],
)
def test_what_words_name(words, paths, hosts):
    assert (mentions.paths_in([words]), mentions.hosts_in(said(words))) == (paths, hosts)


def test_the_good_nodes_are_healthy_siblings_and_if_possible_free():
    def node(name, cpus=8, **more):
        return Node(name, build=build_in(ad(DetectedCpus=cpus, CpuFamily=6)), **more)

    nodes = [*(node(f"n{n}") for n in range(6)), node("n6", drain="x"), node("big", 64)]

    def ask(selection):
        return nodes[4:] if "Unclaimed" in selection.constraint else nodes

    evidence = JobEvidence([], {"n3": 1, "n5": 9}, {"n5"}, [])
    assert peers_of("n0", Wishes({}), evidence, ask) == {"n4": True, "n3": True}
    assert peers_of("big", Wishes({}), evidence, ask) == {"n4": False, "n3": False}


def test_what_is_taken_from_a_job():
    job = {
        "RequestMemory": "/Expr(MemoryUsage)/",
        "MemoryProvisioned": 4096,
        "Environment": "A='$(b) \"c\"' API_KEY=hush 'B=1\nqueue'",
        "ContainerImage": "el9.sif",
        "TransferInput": "in, images/el9.sif",
        "Iwd": "/work",
    }
    own = wishes_of(TryOptions(), ad(Owner=name_of_account(os.geteuid()), **job)).commands
    assert own["environment"] == '"A=\'$(DOLLAR)(b) ""c""\'"'
    assert (own["request_memory"], own["container_image"]) == ("4096", "/work/images/el9.sif")
    others = wishes_of(TryOptions(), ad(Owner="daemon", **job)).commands
    assert set(others) == {"request_memory", "request_disk"}


@pytest.mark.parametrize("shell", ["dash", "bash --posix"])
def test_the_probe_tells_no_secret_and_needs_no_path(shell, tmp_path):
    """Without the survey, which would look at this machine's mounts and devices."""
    script = errand_for(JobEvidence([], {}, set(), []), {}, 3).script
    (tmp_path / "probe").write_text(script.replace("\nwith_patience ", "\n: "))
    environment = {
        "PATH": "/nowhere",
        "Db_Password": "hush",
        "PEM": "begin\nhush=1\nprobe\tended\thush",
        "ODD": "$(exit) '\"*",
    }
    command = ["/usr/bin/" + shell.split()[0], *shell.split()[1:], "probe"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    view = view_of(Visit("n", "1.0", [], done.stdout))
    assert (view.has_ended, "hush" in done.stdout + done.stderr) == (True, False)
    assert view.of("variable")["ODD"] == environment["ODD"]
    assert view.of("variable")["Db_Password"].startswith("(withheld) ")
