"""`pool --compare`, and patterns for hosts."""

import pytest

from nodecheck.pool.builds import build_in
from nodecheck.pool.compare import compare_nodes
from nodecheck.pool.nodes import Node
from nodecheck.pool.render import comparison_text
from nodecheck.pool.selection import is_selected, patterns_in, unmatched
from samples import ad

USUAL = {"DetectedCpus": 64, "DetectedMemory": 257000, "UtsnameRelease": "6.1", "CpuFamily": 6}
HALF, CARDS = {"DetectedMemory": 128000}, {"TotalGPUs": 4, "GPUs_DeviceName": "A100"}


def files(text):
    return {"NodeCheckConfiguration": text}


def compared(*kinds):
    """Each kind is a name's form, how many there are, and how they differ from the usual."""
    changes = [(form, change) for form, number, change in kinds for _ in range(number)]
    nodes = [
        Node(form.format(n), build=build_in(ad(**{**USUAL, **change})))
        for n, (form, change) in enumerate(changes)
    ]
    return compare_nodes(nodes, lambda _: True)


def odd_ones(*kinds):
    return {cause.id.removeprefix("pool."): len(cause.nodes) for cause in compared(*kinds).causes}


POOLS = {
    "half the memory": ([("n{}", 9, {}), ("n{}", 1, HALF)], {"less-memory": 1}),
    "one of three": ([("n{}", 2, {}), ("n{}", 1, HALF)], {"less-memory": 1}),
    "one of two": ([("n{}", 1, {}), ("n{}", 1, HALF)], {}),
    "a little drift": ([("n{}", 9, {}), ("n{}", 1, {"DetectedMemory": 256100})], {}),
    "one module of many": (
        [("n{}", 9, {"DetectedMemory": 1031000}), ("n{}", 1, {"DetectedMemory": 1015000})],
        {"less-memory": 1},
    ),
    "more is no alarm": ([("n{}", 9, HALF), ("n{}", 1, {})], {}),
    "a smaller batch": ([("n{}", 30, {}), ("n{}", 8, HALF)], {}),
    "another name": ([("n{}", 30, {}), ("small{}", 2, HALF)], {}),
    "another processor": ([("n{}", 30, {}), ("n{}", 1, HALF | {"CpuFamily": 25})], {}),
    "another model": (
        [("n{}", 9, {"NodeCheckModel": "a"}), ("n{}", 1, HALF | {"NodeCheckModel": "b"})],
        {},
    ),
    "a smaller flavour": ([("n{}", 30, {}), ("n{}", 1, HALF | {"DetectedCpus": 32})], {}),
    "names without numbers": (
        [("ash", 1, {}), ("elm", 1, {}), ("oak", 1, {}), ("yew", 1, {"DetectedCpus": 32})],
        {"fewer-cpus": 1},
    ),
    "a first name without a number": ([("ep", 1, HALF), ("ep{}", 2, {})], {"less-memory": 1}),
    "every card gone": ([("g{}", 5, CARDS), ("g{}", 1, {})], {"fewer-gpus": 1}),
    "other cards": ([("g{}", 5, CARDS), ("g{}", 1, {"TotalGPUs": 2, "GPUs_DeviceName": "T4"})], {}),
    "a missed update": ([("n{}", 9, {}), ("n{}", 2, {"UtsnameRelease": "5"})], {"other-kernel": 2}),
    "an update under way": ([("n{}", 6, {}), ("n{}", 4, {"UtsnameRelease": "5"})], {}),
    "another HTCondor": (
        [
            ("n{}", 5, {"CondorVersion": "$V: 25.0.1 x"}),
            ("n{}", 1, {"CondorVersion": "$V: 24.0.9"}),
        ],
        {"other-htcondor": 1},
    ),
    "a file edited": (
        [("n{}", 5, files("a:1,b:2")), ("n{}", 1, files("a:1,b:3"))],
        {"other-configuration": 1},
    ),
    "a file lost": (
        [("n{}", 5, files("a:1,b:2")), ("n{}", 1, files("a:1"))],
        {"other-configuration": 1},
    ),
    "files that are each node's own": (
        [("n{}", 1, files(f"a:1,b:{n},own{n}:1")) for n in range(6)],
        {},
    ),
    "no nodecheck there": ([("n{}", 5, files("a:1")), ("n{}", 1, {})], {}),
    "nonsense": ([("n{}", 3, dict.fromkeys(USUAL, "x") | files(",:,::"))], {}),
}


@pytest.mark.parametrize("name", POOLS)
def test_a_pool(name):
    kinds, expected = POOLS[name]
    assert odd_ones(*kinds) == expected


@pytest.mark.parametrize(
    ("form", "change", "lack"),
    [
        ("n{}", {"CpuFamily": 25}, "the same processor: n3"),
        ("login", {}, "but for its numbers, the same name: login"),
        ("n{}", CARDS, "memory and GPUs: n3"),
    ],
)
def test_it_says_why_a_node_was_not_compared(form, change, lack):
    text = comparison_text(compared(("n{}", 3, {}), (form, 1, change)), verbose=False)
    assert lack in " ".join(text.split())


@pytest.mark.parametrize(
    ("hosts", "chosen"),
    [
        ("n[08-10]", "n08 n10"),
        ("n[8-10]", "n8 n10"),
        ("N*8", "n08 n8"),
        ("*.b.test", "gpu1"),
        ("!n*", "gpu1"),
        ("/^n.$/ gpu1", "n8 gpu1"),
    ],
)
def test_patterns(hosts, chosen):
    names = ("n08.a.test", "n8.a.test", "n10.a.test", "n11.a.test", "gpu1.b.test")
    patterns = [one for word in hosts.split() for one in patterns_in(word)]
    assert [
        name.partition(".")[0] for name in names if is_selected(name, patterns)
    ] == chosen.split()


@pytest.mark.parametrize(
    ("hosts", "absent"),
    [
        ("n[08-11]", ["n08", "n11"]),
        ("n[08-11] !n08", ["n11"]),
        ("n[09-10,12],gpu1", ["n12", "gpu1"]),
        ("n09,n10 n*", []),
        ("x[00000-99999]", ["{x[00000-99999]}"]),
    ],
)
def test_a_list_or_a_range_names_each_of_its_nodes(hosts, absent):
    patterns = [one for word in hosts.split() for one in patterns_in(word)]
    assert unmatched(patterns, ["n09.example.org", "n10.example.org"]) == absent
