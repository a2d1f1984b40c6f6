"""Every parser of the project: known samples, round trips, and any text at all."""

import json
import time
from contextlib import suppress

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodecheck.condor import gpus, hosts, logs
from nodecheck.condor.addresses import Endpoint, parse_address
from nodecheck.condor.ads import parse_ads
from nodecheck.condor.events import events_of
from nodecheck.condor.expressions import conjuncts, evaluate, mentions
from nodecheck.condor.history import entries_in
from nodecheck.condor.jobs import as_constraint
from nodecheck.condor.knobs import as_seconds, parse_dump
from nodecheck.condor.slots import SlotType, execute_folders, parse_shares
from nodecheck.condor.starter_log import starter_runs
from nodecheck.model import wire
from nodecheck.model.run_state import RunState
from nodecheck.model.settings import SettingsError
from nodecheck.probes.gpu.kernel_log import parse_driver_log
from nodecheck.probes.network.iptables import parse_iptables
from nodecheck.settings.parse import parse
from nodecheck.system.mounts import parse_mounts
from samples import ad, config

FRAGMENTS = [
    *'<>[]{}()?&;:=,"\\%/ \n-@#',
    *("12/25/26 10:00:00 ", "99/99/99 99:99:99 ", "The STARTD (pid 1) exited with ", 'ERROR "'),
    *("(CONDOR_STARTER) STARTING UP", "NVRM: Xid (PCI:0000:01:00): ", " - ", "@=end\n", " # at: "),
    *(" -j ", " -g ", "*filter\n:INPUT DROP\n", "-A INPUT "),
    *("&&", "||", "cpus", "1", "0", "²", "skip", "checks", "[gpu]\n", "addrs"),
]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)

PARSERS = {
    "address": lambda text: (address := parse_address(text)) and address.endpoints,
    "dump": parse_dump,
    "period": as_seconds,
    "conjuncts": conjuncts,
    "mentions": lambda text: mentions(text, "START"),
    "evaluate": evaluate,
    "constraint": lambda text: as_constraint(
        ad(Requirements=f"/Expr({text} cpus)/", cpus="/Expr(cpus)/")
    ),
    "shares": lambda text: SlotType("", 1, False, False, parse_shares(text)).demand("cpus", 8),
    "discovery": gpus.discovered_ids,
    "allow list": lambda text: hosts.covers([text], "192.0.2.1", ["a.test"]),
    "master log": logs.abnormal_exits,
    "start log": lambda text: (logs.last_words(text), logs.refused_claims(text)),
    "starter log": lambda text: list(starter_runs(text, "")),
    "event log": lambda text: events_of(text, 1),
    "history": lambda text: list(entries_in(text)),
    "kernel log": lambda text: parse_driver_log(text, 0),
    "mounts": parse_mounts,
    "iptables": lambda text: parse_iptables(text, "iptables-save"),
}
REFUSING = {
    "ads": (parse_ads, ValueError),
    "wire": (lambda text: wire.decode(RunState, text.encode()), ValueError),
    "settings": (lambda text: parse({"file": text}), SettingsError),
}


@pytest.mark.parametrize("name", PARSERS)
@given(text=noise)
def test_any_text_gives_the_same_answer_twice_and_no_error(name, text):
    assert PARSERS[name](text) == PARSERS[name](text)


@pytest.mark.parametrize("name", REFUSING)
@given(text=noise)
def test_any_text_is_read_or_plainly_refused(name, text):
    parser, refusal = REFUSING[name]
    with suppress(refusal):
        assert parser(text) is not None


@given(address=st.ip_addresses(), port=st.integers(0, 65535), alias=st.text("ab+&%>", max_size=9))
def test_an_address_survives(address, port, alias):
    endpoint = Endpoint(str(address), port)
    escaped = "".join(c if c in "ab+" else f"%{ord(c):02x}" for c in alias)
    parsed = parse_address(f"<{endpoint}?noUDP&alias={escaped}>")
    assert (parsed.endpoint, parsed.alias) == (endpoint, alias)


def test_other_forms_of_address():
    both = parse_address("<192.0.2.1:1?addrs=192.0.2.1-1+[2001-db8--1]-2>")
    assert both.endpoints == [Endpoint("192.0.2.1", 1), Endpoint("2001:db8::1", 2)]
    assert parse_address("2001:db8::1").endpoint == Endpoint("2001:db8::1", 9618)
    assert parse_address("cm.test:9?sock=c").endpoint == Endpoint("cm.test", 9)


formulas = st.recursive(
    st.sampled_from(["true", "false", '"&&)" == "&&)"']),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{} && {}", "{} || {}", "({}) && ({})", "!({})", "({})", "true ? {} : {}"]
        ),
        inner,
        inner,
    ),
)


@given(formulas)
def test_conjuncts_agree_with_htcondor(formula):
    terms = [classad2.ExprTree(term).eval() for term in conjuncts(formula)]
    assert all(terms) == classad2.ExprTree(formula).eval()


def test_a_dump_gives_the_startds_values_and_their_places():
    knobs = parse_dump(
        "A = 1\n # at: <Default>\n"
        "STARTD.A = 2 * 3\n # at: /etc/x, line 4, use ROLE:Execute+1\n # raw: 2 * 3\n"
        "B @=end\nC = 5\n@end\n # at: /etc/y, line 1\n"
        "D = u_\n # at: /etc/y, line 9\n # raw: u_$(STARTER_SLOT_NAME)\n"
    )
    assert (knobs.number("a"), knobs.where("a")) == (6, "/etc/x, line 4")
    assert [knobs.text(name) for name in "BCD"] == ["C = 5", "", ""]


@pytest.mark.parametrize(
    ("description", "resource", "demand"),
    [
        ("1/4", "cpus", 4),
        ("c=3 m=auto", "cpus", 6),
        ("cpus = 1, RAM = 2 GB", "memory", 4096),
        ("gpus=1 : Capability > 8, c=1", "gpus", 2),
        ("cpus=1", "memory", 0),
    ],
)
def test_what_two_slots_demand_of_eight(description, resource, demand):
    shares = parse_shares(description)
    assert SlotType("", 2, False, False, shares).demand(resource, 8) == demand


@pytest.mark.parametrize(
    ("entry", "covered"),
    [
        *((entry, True) for entry in ("condor@*", "192.0.2.0/24", "*/192.0.*", "a@b/*.TEST")),
        *((entry, False) for entry in ("a@b/10.0.0.0/8", "*.example", "192.0.2.10")),
    ],
)
def test_allow_entries(entry, covered):
    assert hosts.covers([entry], "192.0.2.1", ["ap.test"]) == covered


@pytest.mark.parametrize("stamp", ["12/25/26 10:00:00", "2026-12-25T10:00:00.123+0000"])
def test_log_times(stamp):
    (exit_,) = logs.abnormal_exits(f"{stamp} The STARTD (pid 1) exited with status 4\n")
    assert time.localtime(exit_.time)[:4] == (2026, 12, 25, 10)


def test_only_a_slots_execute_folder_counts():
    knobs = config(SLOT1_EXECUTE="/one", SLOT9_EXECUTE="/left-over")
    assert execute_folders(knobs) == ["/one"]


def test_a_claims_secret_never_leaves_the_log():
    claim = '<192.0.2.1:9618>#1798206140#2#[Integrity="YES";]578cab5fa555b29e'
    words = logs.last_words(
        f'12/25/26 10:00:00 ERROR "no claim {claim} here" at line 1 in file x\n'
    )
    assert words == ['ERROR "no claim <192.0.2.1:9618>#1798206140#2#(secret) here"']


def test_a_jobs_own_attributes_are_filled_into_its_requirements():
    requirements = 'TARGET.Disk >= Disk && Arch == "Disk" && isUndefined(MY.Nothing)'
    job = parse_ads(
        json.dumps([{"Requirements": f"/Expr({requirements})/", "Disk": "/Expr(N + 1)/", "N": 2}])
    )
    assert (
        as_constraint(job[0]) == 'Disk >= ((2) + 1) && Arch == "Disk" && isUndefined((undefined))'
    )
