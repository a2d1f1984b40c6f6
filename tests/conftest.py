import zlib

import pytest
from hypothesis import settings

from testpool import own_build, roots
from testpool.pool import Pool
from testpool.versions import versions_for

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="keep the facts of each fault row")


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    is_given = any("version" in mark.args[0] for mark in marks)
    if {"boot", "version"} <= set(metafunc.fixturenames) and not is_given:
        takes_all = metafunc.definition.get_closest_marker("every_version")
        name = metafunc.function.__name__
        metafunc.parametrize("version", roots.SUITES if takes_all else versions_for(name))


def pytest_collection_modifyitems(items):
    """Mixes the pool tests, so that one that waits runs beside one that needs both cores."""
    if own_build.FOLDER:
        items[:] = own_build.played_of(items)
    items.sort(key=lambda one: zlib.crc32(one.nodeid.encode()) if _boots(one) else 0)


def _boots(test):
    return test.path.parent.name == "real"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run fails, unless its reason is "absent hardware: ..."."""
    report = yield
    if report.skipped and "absent hardware: " not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def pool_can_boot():
    if reason := roots.why_unavailable():
        pytest.fail(reason, pytrace=False)


@pytest.fixture
def boot(pool_can_boot, request):
    """Boots a pool, given an HTCondor version and a number of nodes, and removes it afterwards."""
    short_waits = not request.node.get_closest_marker("real_waits")

    def booted(version, nodes=1):
        pool = Pool(version, nodes, short_waits)
        request.addfinalizer(pool.close)
        return pool

    return booted


@pytest.fixture
def pool(boot, version):
    """A pool of some HTCondor version, not yet started."""
    return boot(version)


@pytest.fixture
def one_pool(boot):
    """For behaviour that does not depend on the version."""
    return boot("25")
