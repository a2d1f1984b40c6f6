import re

import pytest

from nodecheck.model.settings import (
    Agent,
    Dns,
    Gpu,
    Mounts,
    Override,
    Publish,
    Settings,
    SettingsError,
)
from nodecheck.settings.files import load_settings
from testpool.cache import CHECKOUT

CLEAN = 'skip = ["network.clock"]\n[mounts]\nrequired = ["/données"]\n'


def load(tmp_path, content, **others):
    (tmp_path / "conf.d").mkdir(exist_ok=True)
    for name, text in others.items():
        (tmp_path / "conf.d" / name).write_text(text)
    (tmp_path / "main.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(str(tmp_path / "main.toml"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        'Skip = "Network.Clock"\n[MOUNTS]\nRequired = "/données/"',
    ],
)
def test_files_as_people_save_them_give_the_clean_result(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


def test_later_files_add_and_leftovers_are_ignored(tmp_path):
    leftovers = dict.fromkeys(("a.toml.rpmnew", "a.toml~", ".#a.toml"), "not toml")
    later = 'skip = "vm"\n[checks.disk.log]\nwarn_free_mib = 5\nblocks = []'
    settings = load(tmp_path, CLEAN, **{"a.toml": later}, **leftovers)
    assert settings.skip == ("network.clock", "vm")
    assert settings.checks == {"disk.log": Override(None, (), {"warn_free_mib": 5})}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n[mount]", "line 2: mount: unknown key; did you mean mounts?"),
        ('# skip =\nskip = ["network.clok"]', "line 2: skip: .* did you mean network.clock?"),
        ('[gpu]\nexpected = "4"', "line 2: gpu.expected: expected a number"),
        ("[gpu]\nexpected = true", "expected a number"),
        ('[mounts]\nrequired = "/a, /b"', "several paths"),
        ('[mounts]\nrequired = ["data"]', "not an absolute path"),
        ('[checks."disk.log"]\nwarn_free = 1', "line 2: .* did you mean warn_free_mib?"),
        ('[checks."disk.log"]\nblocks = "gpus"', "not one of all, gpu"),
        ("skip = []\nSKIP = []", "set twice"),
        ("\n\nskip = [", "not valid TOML"),
        ("\nskip =\xa0[]", r"line 2.*skip =\\xa0"),
        (b"\n# caf\xe9", "line 2: not UTF-8"),
        pytest.param("#" * 300_000, "larger than the limit of 256 KiB", id="large"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(SettingsError, match=f"main.toml.*{message}"):
        load(tmp_path, content)


def test_a_file_that_is_named_must_exist(tmp_path):
    with pytest.raises(SettingsError, match="No such file"):
        load_settings(str(tmp_path / "typo.toml"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_settings_of_version_0_1_open_whole(tmp_path, encoding):
    text = (CHECKOUT / "tests/releases/0.1.0/nodecheck.toml").read_text()
    assert load(tmp_path, text.encode(encoding)) == Settings(
        skip=("network.clock", "vm"),
        mounts=Mounts(("/dev/shm",)),
        dns=Dns(("cm.pool.test",)),
        gpu=Gpu(2),
        publish=Publish(True),
        agent=Agent(False, "/srv/nodecheck.prom"),
        checks={
            "disk.log": Override(thresholds={"warn_free_mib": 1.5}),
            "gpu.xid": Override("fail", thresholds={"warn_codes": (92,)}),
            "site.secret": Override(blocks=("gpu", "container"), thresholds={"timeout": 30}),
        },
        files=(str(tmp_path / "main.toml"),),
        folder=str(tmp_path),
    )


def test_every_example_in_the_packaged_file_is_valid(tmp_path):
    packaged = (CHECKOUT / "packaging/nodecheck.toml").read_text()
    assert load(tmp_path, packaged).skip == ()
    assert load(tmp_path, re.sub(r"(?m)^#(?! )", "", packaged)).gpu.expected == 4
