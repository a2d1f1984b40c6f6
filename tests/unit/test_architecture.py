"""Data flows one way: settings, probes, facts, checks, report, outputs."""

import ast
import re
import subprocess
import sys

import pytest

from nodecheck.checks import catalogue
from nodecheck.model.probe import PROBES
from testpool.roots import CHECKOUT

PACKAGE = CHECKOUT / "nodecheck"
PURE_MODULES = {"collections", "contextlib", "enum", "fnmatch", "ipaddress", "itertools", "json"}
PURE_MODULES |= {"math", "re", "stat", "textwrap", "time", "typing", "classad2", "nodecheck"}
FORBIDDEN = {
    "condor": ("engine", "probes", "checks", "outputs", "pool", "cli"),
    "probes": ("checks", "outputs", "pool", "cli", "engine.check", "engine.judge"),
    "checks": ("outputs", "pool", "cli", "probes.programs", "probes.files", "probes.condor_tools"),
    "outputs": ("probes", "checks", "pool", "cli"),
    "engine": ("probes", "outputs", "pool", "cli"),
    "pool": ("cli",),
}


def nodes(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            yield path.name, node


def imports(layer):
    for file, node in nodes(layer):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((file, prefix + alias.name) for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_point_one_way(layer):
    banned = tuple(f"nodecheck.{other}." for other in FORBIDDEN[layer])
    assert [entry for entry in imports(layer) if f"{entry[1]}.".startswith(banned)] == []


@pytest.mark.parametrize("layer", ["checks", "condor", "outputs"])
def test_no_io(layer):
    assert [one for one in imports(layer) if one[1].partition(".")[0] not in PURE_MODULES] == []
    names = {getattr(node, "id", "") for _, node in nodes(layer)}
    assert not names & {"open", "print", *(probe.read.__name__ for probe in PROBES.values())}


def test_probes_do_not_judge():
    verdicts = {"Finding", "Status", "ok", "warn", "fail", "hung", "skip", "unknown"}
    assert not {f"nodecheck.report.{name}" for name in verdicts} & {n for _, n in imports("probes")}


def test_the_hook_loads_nothing_heavy(tmp_path):
    program = (
        "import sys, nodecheck.__main__, nodecheck.hook as h; h.run_hook(); print(*sys.modules)"
    )
    environment = {"NODECHECK_STATE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", program, "cron"], env=environment)
    heavy = {"click", "psutil", "classad2", "htcondor2", "pynvml", "pyopencl", "dns", "dataclasses"}
    assert b"NodeCheckVersion" in output
    assert not heavy & set(output.decode().splitlines()[-1].split())


def test_every_check_is_documented_and_points_at_checks_that_exist():
    assert all(check.title.endswith(".") for check in catalogue().values())
    areas = "|".join({check.area for check in catalogue().values()} - {"site"})
    texts = (
        node.value
        for layer in ("checks", "probes")
        for _, node in nodes(layer)
        if isinstance(node, ast.Constant)
    )
    named = {
        text for text in texts if isinstance(text, str) and re.fullmatch(rf"({areas})\.\w+", text)
    }
    assert named <= set(catalogue())
