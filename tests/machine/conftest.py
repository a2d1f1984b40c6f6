import pytest

from testpool.emulated import EmulatedPool
from testpool.packages import build


@pytest.fixture(scope="session")
def package(pool_can_boot, tmp_path_factory):
    return build("deb", tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="module")
def booted(package):
    """A boot is slow, so one serves all the tests of a file."""
    with EmulatedPool() as pool:
        pool.start_enforcing(package)
        yield pool


@pytest.fixture
def pool(booted):
    """Each test leaves the node mended, and its gate open."""
    yield booted
    booted.cm.run("condor_rm -all", "alice")
