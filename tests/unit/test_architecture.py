"""Each folder keeps to its job, and imports only from the rows below its own."""

import ast
import re
import shutil
import subprocess
import sys
from functools import cache

import pytest

from nodecheck.checks import catalogue
from nodecheck.checks._gaps import EXPLANATIONS
from nodecheck.model.check import check
from nodecheck.model.finding import COMMON_CODES
from nodecheck.model.probe import PROBES, probe
from nodecheck.model.record import Record
from testpool.cache import CHECKOUT

PACKAGE = CHECKOUT / "nodecheck"
FOLDERS = sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
ROWS = [
    {"cli"},
    {"node"},
    {"pool", "verdict", "settings", "snapshot"},
    {"checks"},
    {"actions"},
    {"probes"},
    {"gather", "outputs"},
    {"store"},
    {"system", "condor"},
    {"model"},
]
PURE_MODULES = """
    ast classad2 collections contextlib dataclasses difflib enum fnmatch functools io ipaddress
    itertools json math msgspec nodecheck operator re rich shlex stat textwrap time typing
    typing_extensions urllib.parse zlib hmac
"""
PROSE = {"summary", "remedy", "evidence", "details", "also", "reason"}


@cache
def nodes(folder):
    """Each with its file, such as `checks/disk/log.py`."""
    return [
        (str(path.relative_to(PACKAGE)), node)
        for path in (PACKAGE / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
    ]


def imports(folder):
    for file, node in nodes(folder):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((file, prefix + alias.name) for alias in node.names)


def is_from(name, modules):
    return f"{name}.".startswith(tuple(f"{module}." for module in modules))


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_from_below(folder):
    (row,) = (number for number, folders in enumerate(ROWS) if folder in folders)
    banned = [f"nodecheck.{other}" for other in set().union(*ROWS[: row + 1]) - {folder}]
    assert [(file, name) for file, name in imports(folder) if is_from(name, banned)] == []


@pytest.mark.parametrize("folder", ["verdict", "checks", "outputs", "condor", "model", "snapshot"])
def test_no_io(folder):
    harmless = {"nodecheck.system.debug", "nodecheck.system.permissions.Barrier"}
    impure = {
        file
        for file, name in imports(folder)
        if name not in harmless
        and (not is_from(name, PURE_MODULES.split()) or is_from(name, ["nodecheck.system"]))
    }
    assert impure <= {"checks/__init__.py"}  # which finds the checks' files
    catalogue()
    used = (node for _, node in nodes(folder) if isinstance(node, ast.Name))
    names = {node.id for node in used if isinstance(node.ctx, ast.Load)}
    reads = [one.read for one in PROBES.values() if "nodecheck." in one.read.__module__]
    assert not names & {"open", "print", *(read.__name__ for read in reads)}


def test_probes_do_not_judge():
    judging = [f"nodecheck.model.{module}" for module in ("finding", "check", "kinds")]
    assert [entry for entry in imports("probes") if is_from(entry[1], judging)] == []
    assert check_ids_in("probes") == set()


def examined(node):
    """What the node compares, looks up in or searches."""
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.Subscript):
        return [node.value]
    if isinstance(node, ast.Call) and isinstance(method := node.func, ast.Attribute):
        if getattr(method.value, "id", "") == "re":
            return node.args
        if re.match(r"get|.*with|.*find|.*index|.*partition|.*split|count|lower", method.attr):
            return [method.value]
    return []


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_code_reads_what_is_written_for_people(folder):
    reading = [
        f"{file}, line {node.lineno}"
        for file, node in nodes(folder)
        if any(getattr(part, "attr", "") in PROSE for part in examined(node))
    ]
    assert reading == []


@pytest.mark.parametrize("options", [[], ["--skip", "vm"]])
def test_the_hook_loads_nothing_heavy(tmp_path, options):
    command = [sys.executable, "-X", "importtime", "-m", "nodecheck", "cron", *options]
    environment = {"NODECHECK_STATE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    loaded = set(re.findall(r"(?m)\| +(\w+)$", done.stderr))
    heavy = {"rich", "psutil", "classad2", "htcondor2", "pynvml", "pyopencl", "dns"}
    if not options:
        heavy |= {"click", "dataclasses", "logging", "inspect"}
    assert "NodeCheckVersion" in done.stdout
    assert ("msgspec" in loaded, heavy & loaded) == (True, set())


def test_a_checks_id_tells_its_file():
    modules = {id_: one.rule.__module__ for id_, one in catalogue().items()}
    assert modules == {id_: f"nodecheck.checks.{id_}".removesuffix(".*") for id_ in modules}
    files = PACKAGE.glob("checks/**/[!_]*.py")
    assert {f"{path.parent.name}.{path.stem}" for path in files} == set(modules) - {"site.*"}


@pytest.mark.parametrize(
    ("check_id", "says"),
    [("disk.log", "already declared in nodecheck.checks.disk.log"), ("disks.x", "one of daemons")],
)
def test_a_duplicate_id_or_an_unknown_area_is_an_error_at_once(check_id, says):
    catalogue()
    with pytest.raises(ValueError, match=says):
        check(check_id, {})(lambda: None)


def test_so_is_a_folder_of_checks_that_is_no_area(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "nodecheck")
    (tmp_path / "nodecheck/checks/disks").mkdir()
    command = [sys.executable, "-m", "nodecheck", "list"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "checks/disks is not one of the areas" in done.stderr


def test_so_are_two_facts_of_one_name():
    class Config(Record): ...

    def read() -> Config: ...

    catalogue()
    with pytest.raises(ValueError, match="two probes give a fact named Config"):
        probe()(read)


def strings_in(folder):
    constants = (node.value for _, node in nodes(folder) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def check_ids_in(folder):
    areas = "|".join({one.area for one in catalogue().values()} - {"site"})
    words = {text for text in strings_in(folder) if re.fullmatch(rf"({areas})\.\w+", text)}
    return words - {"dns.message", "dns.query", "memory.max", "memory.high"}  # modules and files


def test_the_verdict_names_no_check_and_uses_no_checks_helper():
    assert check_ids_in("verdict") == set()
    of_checks = {name for _, name in imports("verdict") if is_from(name, ["nodecheck.checks"])}
    assert {name.rpartition(".")[2] for name in of_checks} <= {
        "catalogue",
        "declaration",
        "unanswered",
    }


def classes():
    found = (node for folder in FOLDERS for _, node in nodes(folder))
    return [node for node in found if isinstance(node, ast.ClassDef) and node.name[0] != "_"]


def test_no_two_classes_share_a_name():
    names = [node.name for node in classes()]
    assert {name for name in names if names.count(name) > 1} == {"Record"}  # once for mypy


def test_every_record_that_a_snapshot_hides_by_name_exists():
    """After a renaming, a host or an account would else be left unmasked."""
    patterns = (PACKAGE / f"snapshot/{name}.py" for name in ("places", "masks"))
    named = (re.findall(r"\b([A-Z][a-z]\w+)(?=[|)]|\\\.)", file.read_text()) for file in patterns)
    assert set().union(*named) - {node.name for node in classes()} <= {"Owner", "User", "True"}


def test_every_check_and_fact_that_is_named_exists():
    assert set().union(*map(check_ids_in, FOLDERS)) <= set(catalogue())
    assert set(EXPLANATIONS) <= {fact.__name__ for fact in PROBES}


def test_every_check_is_documented_with_its_codes():
    for one in catalogue().values():
        assert one.title.endswith("."), one.id
        assert one.codes, one.id
        for code, remedy in one.codes.items():
            assert (bool(re.fullmatch(r"[a-z]+(-[a-z]+)*", code)), remedy[-1]) == (True, "."), code


def test_a_code_that_a_check_writes_out_is_one_that_explain_lists():
    """Those that come from a helper are held to the same by each rule's test."""
    unlisted = []
    for file, node in nodes("checks"):
        owner = catalogue().get(file.removeprefix("checks/").removesuffix(".py").replace("/", "."))
        if owner and isinstance(node, ast.Call) and node.args:
            is_problem = re.search(r"\b(fail|warn|unknown|verdict)$", ast.unparse(node.func))
            code = getattr(node.args[0], "value", None)
            if is_problem and isinstance(code, str) and code not in {**COMMON_CODES, **owner.codes}:
                unlisted.append((file, code))
    assert unlisted == []
