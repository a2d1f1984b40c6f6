"""Replaying: snapshots of real nodes, files that are none, and what a snapshot hides."""

import gzip
import ipaddress
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodecheck.snapshot.addresses import AddressMask
from nodecheck.snapshot.form import MAX_BYTES
from nodecheck.snapshot.masks import Masks
from snapshots import FILES, expectation_of, replay


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_a_snapshot_gives_its_report(file):
    assert replay(file).stdout == expectation_of(file).read_text(), "if meant, run make snapshots"


def edited(change):
    document = json.loads(gzip.decompress(FILES[0].read_bytes()))
    change(document)
    return json.dumps(document).encode()


def with_knobs(**knobs):
    def change(document):
        for name, value in knobs.items():
            document["facts"]["Config"]["fact"]["values"][name] = value
            document["facts"]["Config"]["fact"]["sources"][name] = "/etc/x, line 1"

    return edited(change)


NO_SNAPSHOTS = {
    "empty": (lambda: b"", "no snapshot"),
    "a report": (lambda: b'{"schema": 1}', "no snapshot"),
    "a pickle": (lambda: b"\x80\x04cos\nsystem\n.", "no snapshot"),
    "deep": (lambda: b"[" * 10**6, "nested too deeply"),
    "cut": (lambda: FILES[0].read_bytes()[:2000], "damaged"),
    "a bomb": (lambda: gzip.compress(b" " * MAX_BYTES, 1) * 50, "limit of 16 MiB"),
    "later": (lambda: edited(lambda d: d.update(format=2)), "needs a later nodecheck"),
    "no facts": (lambda: edited(lambda d: d.update(facts={})), "does not say where"),
    "a wrong fact": (lambda: edited(lambda d: d["facts"].update(Config={"fact": 1})), "Expected"),
    "a wrong shape": (lambda: edited(lambda d: d["facts"].update(Config={"each": {}})), "damaged"),
}


@pytest.mark.parametrize("name", NO_SNAPSHOTS)
def test_what_is_no_snapshot_is_refused_with_the_cause(tmp_path, name):
    content, words = NO_SNAPSHOTS[name]
    (tmp_path / "s").write_bytes(content())
    done = replay(tmp_path / "s")
    assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True), done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_that_an_editor_has_saved_is_the_same(tmp_path, encoding):
    text = gzip.decompress(FILES[0].read_bytes()).decode().replace("\n", "\r\n")
    (tmp_path / "s.gz").write_bytes(text.encode(encoding))
    assert replay(tmp_path / "s.gz").stdout == expectation_of(FILES[0]).read_text()


def test_no_expression_in_it_is_evaluated_and_no_control_reaches_the_terminal(tmp_path):
    (tmp_path / "s").write_bytes(with_knobs(NUM_CPUS='size("ab")', EXECUTE="/\x1b]0;x\x07"))
    shown = replay(tmp_path / "s", "--verbose").stdout
    assert 'does not say what size("ab") comes to' in " ".join(shown.split())
    assert "\x1b" not in shown


def test_one_from_before_a_probe_existed_skips_its_checks_and_says_so(tmp_path):
    (tmp_path / "s").write_bytes(edited(lambda document: document["facts"].pop("Machine")))
    done = replay(tmp_path / "s", "--verbose")
    assert "cpu: the snapshot is older than this check" in done.stdout
    assert "cpu.count" in done.stderr


def test_names_are_masked_alike_everywhere_and_files_keep_theirs():
    hidden = "node17 NODE17.hep.uni.ac.uk *.uni.ac.uk /etc/node17.conf carol@x.org /home/carol"
    plain = "slot1@ StarterLog.slot1 libcuda.so.1 disk.execute 10-pool.conf 550.54.14 12:30:45 ::1"
    masks = Masks([("RunContext.host", "node17.hep.uni.ac.uk"), ("", hidden), ("", plain)], b"")
    assert masks(plain) == plain
    assert masks(hidden).split() == [
        *("host2", "host2.dom3.dom4.dom5.dom6", "*.dom4.dom5.dom6", "/etc/host2.conf"),
        *("user1@host7.org", "/home/user1"),
    ]


@pytest.mark.parametrize(
    ("field", "text"),
    [("connect", "carol:27000"), ("", "has the source carol:/export"), ("", 'Owner =!= "carol"')],
)
def test_a_bare_name_is_known_by_where_it_stands(field, text):
    assert "carol" not in Masks([(field, text)], b"")(text)


def test_a_host_that_is_named_after_a_daemon_changes_no_word_that_a_check_goes_by():
    masks = Masks([("CONDOR_HOST", "master.uni.example.org")], b"")
    assert masks("master.uni.example.org") == "master.dom1.dom2.org"
    assert masks(words := "MASTER condor_master daemons.master") == words


@given(st.ip_addresses(), st.integers(8, 32), st.integers(0, 2**32))
def test_an_address_stays_in_its_subnet_and_as_public_as_it_was(address, length, other):
    mask, subnet = AddressMask(b"key"), ipaddress.ip_network((address, length), strict=False)
    neighbour = subnet[other % subnet.num_addresses]
    masked, near = (ipaddress.ip_address(mask(str(one))) for one in (address, neighbour))
    if address.is_global and neighbour.is_global and not address.is_multicast:
        assert near in ipaddress.ip_network((masked, length), strict=False)
        assert masked.is_global


def test_each_way_to_write_an_address_gets_the_same_mask():
    text = "192.168.7.9 192.168.0.0/16 192.168.7.* <192.168.7.9:1?a=[2001-db8--9]-1> 2001:db8::9"
    one, subnet, wildcard, sinful, six = Masks([], b"key")(text).split()
    assert (one.startswith("10."), six.startswith("fd")) == (True, True)
    assert ipaddress.ip_address(one) in ipaddress.ip_network(subnet)
    assert one.startswith(wildcard[:-1])
    assert sinful == f"<{one}:1?a=[{six.replace(':', '-')}]-1>"
    assert Masks([], b"key")("%3faddrs%3d192.168.7.9-1") == f"%3faddrs%3d{one}-1"
