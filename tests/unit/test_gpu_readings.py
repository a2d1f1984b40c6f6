"""What the cards, the kernel's log and HTCondor's knobs are taken to say."""

from types import SimpleNamespace

import pytest

from nodecheck.condor.gpus import discovery_command
from nodecheck.model.record import replace
from nodecheck.probes.gpu import first_use
from nodecheck.probes.gpu.cuda import CudaView
from nodecheck.probes.gpu.discovery import Discovery
from nodecheck.probes.gpu.exercise import Kernels, Trial, nvidia_uuid
from nodecheck.probes.gpu.kernel_log import parse_driver_log
from nodecheck.probes.gpu.nvml import Card, Nvml
from nodecheck.probes.gpu.offer import Offer
from nodecheck.probes.gpu.survey import NVIDIA, PciCard
from nodecheck.probes.gpu.xids import Xid, XidMemory, Xids
from nodecheck.system.permissions import Barrier
from samples import IDS, UUIDS, cards, config, problems, report, survey

FIRST, SECOND = cards().cards
ON_THE_BUS = [PciCard(f"{card.pci}.0", NVIDIA, "0302", "nvidia") for card in (FIRST, SECOND)]
CPU = Trial("cpu", is_a_gpu=False)


@pytest.mark.parametrize("lost", [Card(1, error=999), replace(SECOND, error=15)])
@pytest.mark.parametrize("instances", [None, ["MIG-aaaaaaaa", "MIG-bbbbbbbb"]])
def test_a_lost_card_does_not_count_towards_those_expected(lost, instances):
    offered = instances or IDS[:1]
    nvml = Nvml([replace(FIRST, instances=instances), lost])
    others = Discovery(offered), {"condor": CudaView(UUIDS[:1])}
    found = report(nvml, survey(offer=Offer(offered), expected=2), *others).findings["gpu.cards"]
    assert (found.status.value, found.code) == ("fail", "too-few")


@pytest.mark.parametrize(
    ("version", "value", "runs"),
    [
        ("25.0.13", "true", False),
        ("23.9.6", "1", False),
        ("23.0.28", "-properties", False),
        ("23.9.6", "-properties", True),
    ],
)
def test_discovery_runs_only_where_the_startd_would_run_it(version, value, runs):
    assert bool(discovery_command(config(CONDOR_VERSION=version, STARTD_DETECT_GPUS=value))) is runs


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        *(([f"{code}, pid=1"], "fail gpu") for code in (155, 156, 158)),
        *(([f"{code}, RLW_REMAP Fatal XC0 i0 Link 02"], "fail gpu") for code in range(144, 151)),
        (["145, RLW_REMAP Fatal XC0", "145, RLW_REMAP Nonfatal XC0"], "fail gpu"),
        (["145, pid=1, name=Fatal, RLW_REMAP Nonfatal XC0 i0 Link 02"], None),
        (["31, pid=1, name=Fatal"], None),
        (["109, pid=1, name=python, CTX SWITCH TIMEOUT"], "fail gpu"),
    ],
)
def test_which_xids_take_a_card_out(logged, expected):
    log = "\n".join(f"[ 5.0] NVRM: Xid (PCI:0000:01:00): {words}" for words in logged)
    events = XidMemory().after(parse_driver_log(log, 9), Nvml(), 9).events
    xids = Xids([Xid(one.pci, one.code, 4, one.action, one.is_fatal) for one in events])
    assert problems(xids).get("gpu.xid") == expected


@pytest.mark.parametrize(
    ("check", "reading", "value"),
    [
        ("gpu.remap", "remap_pending", False),
        ("gpu.ecc", "uncorrected_errors", 0),
        ("gpu.slowdown", "slowdown", 0),
        ("gpu.mode", "compute_mode", 0),
        ("gpu.fabric", "fabric_ready", True),
        ("gpu.persistence", "is_persistent", True),
        ("gpu.processes", "processes", []),
    ],
)
def test_a_card_that_was_not_read_is_named(check, reading, value):
    nvml = Nvml([replace(FIRST, **{reading: value}), replace(SECOND, **{reading: None})])
    found = report(nvml).findings[check]
    assert f"on 1 of 2 cards; not read on {IDS[1]}" in found.summary
    assert found.evidence["not_read"] == [IDS[1]]


LOADED = "ModifyDeviceFiles: 1\nDeviceFileUID: 0\nDeviceFileMode: 438\n"
MODULES = "extra/nvidia.ko.xz:\nextra/nvidia-uvm.ko.xz: extra/nvidia.ko.xz\n"
ALL_NODES = {f"/dev/nvidia{name}": 0o666 for name in ("0", "ctl", "-uvm")}


@pytest.mark.parametrize(
    ("helper", "parameters", "modules", "nodes", "words"),
    [
        (0o4755, LOADED, MODULES, ALL_NODES, ""),
        (0o4755, "", MODULES, {}, "not loaded"),
        (0o4755, "", "", {}, ""),
        (0o755, "", MODULES, {}, ""),
        (0o4755, LOADED, MODULES, {"/dev/nvidia0": 0o666, "/dev/nvidiactl": 0o666}, "uvm"),
        (0o4755, LOADED, MODULES, ALL_NODES | {"/dev/nvidia0": 0o600}, "lacks the mode"),
        (0o4755, LOADED.replace(": 1", ": 0"), MODULES, ALL_NODES | {"/dev/nvidia0": 0o600}, ""),
    ],
)
def test_what_the_next_job_would_mend_is_no_fault(
    monkeypatch, helper, parameters, modules, nodes, words
):
    monkeypatch.setattr(first_use, "_mode_of", lambda path: nodes.get(path, helper))
    monkeypatch.setattr(first_use, "read_text", lambda p: parameters if "proc" in p else modules)
    found = first_use.left_to_the_helper(list(nodes), cards=1)
    assert (words in found, bool(found)) == (True, bool(words))


@pytest.mark.parametrize(
    ("changes", "code", "status"),
    [({"expected": 2}, "too-few", "fail"), ({"pci": ON_THE_BUS}, "not-driven", "warn")],
)
def test_a_card_whose_file_was_closed_from_the_start_is_not_called_lost(changes, code, status):
    view = CudaView(UUIDS[:1], closed_nodes=[Barrier("/dev/nvidia1", 0o600, "root")])
    seen = Nvml([FIRST]), Discovery(IDS[:1]), {"condor": view}
    found = report(survey(offer=Offer(IDS[:1]), **changes), *seen).findings["gpu.cards"]
    assert (found.status.value, found.code) == (status, code)
    assert found.remedy.endswith("chmod a+rw /dev/nvidia1")


def test_a_closed_file_of_an_expected_card_is_one_failure():
    view = CudaView(UUIDS[:1], closed_nodes=[Barrier("/dev/nvidia1", 0o600, "root")])
    found = problems(survey(expected=2), Nvml([FIRST]), {"condor": view})
    assert found == {"gpu.cuda": "fail gpu"}


def test_slots_are_not_blamed_for_an_error_of_discovery():
    static = config(SLOT_TYPE_1="cpus=1, gpus=1", NUM_SLOTS_TYPE_1=2)
    found = report(static, Discovery([], error="nvmlInit() failed")).findings["config.slots"]
    assert found.remedy.endswith("nvmlInit() failed")


@pytest.mark.parametrize(("error", "code"), [(9, "wrong-library"), (999, "not-working")])
def test_only_a_librarys_errors_are_blamed_on_the_library(error, code):
    found = report(Nvml(error=error, library="/opt/libnvidia-ml.so")).findings["gpu.driver"]
    assert (found.status.value, found.code) == ("warn", code)


def test_mig_instances_are_not_missed_while_nvml_is_broken():
    ids, stub = ["MIG-aaaaaaaa", "MIG-bbbbbbbb"], Nvml(error=9, library="/opt/libnvidia-ml.so")
    seen = stub, Discovery(ids), {"condor": CudaView(UUIDS[:1])}
    assert report(survey(offer=Offer(ids)), *seen).accepts("gpu")


@pytest.mark.parametrize(
    ("view", "code", "words"),
    [
        (CudaView(load_error="libcuda.so.1: Permission denied"), "unreadable", "denied"),
        (CudaView(error=304, error_text="OS call failed (error 304)"), "no-device", "OS call"),
    ],
)
def test_the_hook_passes_on_what_cuda_said(view, code, words):
    found = report({"condor": view}).findings["gpu.cuda"]
    assert (found.code, words in found.summary) == (code, True)


@pytest.mark.parametrize(
    ("trials", "status"),
    [
        ([Trial(UUIDS[0]), CPU], "ok"),
        ([Trial(UUIDS[0], left_alone=True), CPU], "skip"),
        ([CPU], "skip"),
    ],
)
def test_a_kernel_on_the_processor_says_nothing_of_the_cards(trials, status):
    assert report(Kernels(trials)).findings["gpu.kernel"].status.value == status


@pytest.mark.parametrize(
    ("addresses", "domain", "slot", "found"),
    [
        (("0000:00:05", "0000:00:06"), 0, 6, UUIDS[1]),
        (("0000:00:05", "0000:00:06"), 0, 6 << 3, UUIDS[1]),
        (("0001:00:00", "0002:00:00"), 1, 0, UUIDS[0]),
        (("0000:00:01", "0000:00:08"), 0, 8, ""),
    ],
)
def test_opencl_tells_the_cards_of_one_bus_apart(addresses, domain, slot, found):
    nvml = Nvml([replace(card, pci=pci) for card, pci in zip(cards().cards, addresses)])
    place = {"pci_domain_id_nv": domain, "pci_bus_id_nv": 0, "pci_slot_id_nv": slot}
    device = SimpleNamespace(extensions="cl_nv_device_attribute_query", **place)
    assert nvidia_uuid(device, nvml) == found
