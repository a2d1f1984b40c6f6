"""A block on a site's check holds when its program is lost, or another has its name."""

import json

import pytest
from unit.test_commands import Node


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def blocks_by_name(node):
    return {id_[5:]: one["blocks"] for id_, one in node.checks().items() if one["status"] == "fail"}


@pytest.mark.parametrize("option", ["", "exit_status = 0", 'output = "fine"'])
def test_a_missing_program_fails_whatever_else_is_asked(node, option):
    node.settings(f'[site.x]\ncommand = ["/no/such"]\nblocks = ["all"]\n{option}')
    found = node.checks()["site.x"]
    assert (found["status"], found["code"], found["blocks"]) == ("fail", "missing", ["all"])
    assert found["summary"] == "there is no program /no/such"


@pytest.mark.parametrize("how", ["gone", "not executable"])
def test_a_script_that_is_not_run_fails_only_if_it_blocks(node, how):
    if how != "gone":
        node.script("x", "").chmod(0o644)
    node.settings('[checks."site.x"]\ntimeout = 5')
    assert blocks_by_name(node) == {}
    node.settings('[checks."site.x"]\nblocks = "gpu"')
    assert blocks_by_name(node) == {"x": ["gpu"]}


def test_each_script_of_a_name_has_its_policy(node):
    for file in ("raid", "Raid", "raid.py", "raid.sh", "raid_sh.pl", "all"):
        node.script(file, "exit 1" if file == "raid.py" else "exit 2")
    node.settings("""
        checks."site.raid" = {blocks = "gpu", severity = "fail"}
        checks."site.raid_sh".blocks = "vm"
    """)
    raids = {name: ["gpu"] for name in ("raid", "raid_2", "raid_3", "raid_py")}
    assert blocks_by_name(node) == {**raids, "raid_sh": ["vm"], "all_2": []}
    listed = json.loads(node.run("list --format json").stdout)["checks"]
    assert [one["blocks"] for one in listed if one["id"] == "site.raid_py"] == [["gpu"]]


def test_a_script_that_has_a_tables_name_is_run_under_its_policy(node):
    node.script("raid.sh", "exit 2")
    node.settings('[site.raid]\nfile = "/"\nblocks = "all"')
    assert blocks_by_name(node) == {"raid_sh": ["all"]}
    node.script("raid.sh", "")
    assert node.checks()["site.raid_sh"]["code"] == "name-taken"
    node.script("raid.sh", "exit 2")
    node.settings('skip = "site.raid"\n[site.raid]\nfile = "/"\nblocks = "all"')
    assert blocks_by_name(node) == {}


def test_a_script_that_was_turned_off_takes_no_name_from_its_successor(node):
    node.script("raid.pl", "").chmod(0o644)
    node.script("raid.sh", "")
    node.settings('[checks."site.raid"]\nblocks = "all"')
    statuses = {id_: one["status"] for id_, one in node.checks().items()}
    assert statuses == {"site.raid": "ok", "site.raid_pl": "skip"}
