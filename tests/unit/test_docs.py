"""The manual is current, and its examples work. tests/real runs getting-started.md."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from manual import PAGES, blocks
from nodecheck.checks import catalogue
from nodecheck.cli.main import nodecheck
from nodecheck.model.settings import Settings
from nodecheck.outputs import classad, monitoring
from nodecheck.outputs.catalogue import reference
from nodecheck.settings.parse import parse
from samples import report
from testpool.cache import CHECKOUT


def test_the_reference_is_current():
    written = (CHECKOUT / "docs/reference/checks.md").read_text()
    assert written == reference(catalogue().values(), Settings()), "run make docs"


def test_the_reference_of_commands_names_each_with_its_options():
    """Not word for word, since each release of click lays them out in its own way."""
    script = [sys.executable, CHECKOUT / "packaging/generate.py", "reference"]
    written = (CHECKOUT / "docs/reference/commands.md").read_text()
    names = r"(?m)^## .*|^  (?:-\w, )?--[\w-]+"
    current = subprocess.check_output(script, text=True)
    assert re.findall(names, written) == re.findall(names, current), "run make docs"


def test_every_attribute_and_metric_is_documented():
    attributes = re.findall(r"`(\w+)`", (CHECKOUT / "docs/reference/attributes.md").read_text())
    assert set(classad.attributes(report(), node_is_healthy=True)) <= set(attributes)
    metrics = re.findall(r"`(\w+)", (CHECKOUT / "docs/reference/metrics.md").read_text())
    assert set(re.findall(r"TYPE (\w+)", monitoring.prometheus(report()))) <= set(metrics)


@pytest.mark.parametrize("text", blocks("toml"))
def test_settings_examples_are_valid(text):
    assert parse({"example": text}) != Settings(files=("example",))


@pytest.mark.parametrize(
    "line", re.findall(r"(?m)^nodecheck\b(.*?)(?: > /.*)?$", "".join(blocks("sh")))
)
def test_command_examples_are_valid(line):
    words = shlex.split(line)
    named = words and nodecheck.get_command(None, words[0])
    assert (named or nodecheck).make_context("nodecheck", words[bool(named) :]).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / file).read_text())
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings),
        ]


def test_the_example_site_check_runs(tmp_path):
    (tmp_path / "checks.d").mkdir()
    (tmp_path / "checks.d/scratch.sh").write_text(blocks("bash", "configuration.md")[0])
    (tmp_path / "checks.d/scratch.sh").chmod(0o755)
    (tmp_path / "main.toml").write_text(blocks("toml", "configuration.md")[-1])
    command = [sys.executable, "-m", "nodecheck", "-v", "--only", "site", "--config", "main.toml"]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    writable = os.access("/scratch", os.W_OK)
    assert ("/scratch is writable" if writable else "site.scratch (blocks all jobs)") in shown


def test_a_check_is_added_with_the_two_files_of_the_example(tmp_path):
    shutil.copytree(CHECKOUT / "nodecheck", tmp_path / "nodecheck")
    for folder, source in zip(
        ("probes/host", "checks/memory"), blocks("python", "architecture.md")
    ):
        (tmp_path / "nodecheck" / folder / "swap.py").write_text(source)
    (tmp_path / "main.toml").write_text('[checks."memory.swap"]\nmost_mib = 1e9')
    command = [sys.executable, "-m", "nodecheck", "-v", "--only=memory.swap", "--config=main.toml"]
    assert b"MiB is swapped out" in subprocess.check_output(command, cwd=tmp_path)
