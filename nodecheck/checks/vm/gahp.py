from nodecheck.checks.vm.kvm import stale_note
from nodecheck.condor.knobs import RESTART_STARTD, Config
from nodecheck.model.check import check
from nodecheck.model.finding import Finding, fail, ok
from nodecheck.model.kinds import VM
from nodecheck.model.text import advice
from nodecheck.probes.host.vm import VmSetup

_CODES = {"not-installed": "Install the package condor-vm-gahp, or unset VM_TYPE."}


@check("vm.gahp", _CODES, blocks=VM)
def gahp_is_present(config: Config, setup: VmSetup) -> Finding:
    """The VM gahp, through which HTCondor drives libvirt, is installed."""
    if not setup.gahp_error:
        return ok(f"{config.text('VM_GAHP_SERVER')} is there")
    note = "Install it (the package condor-vm-gahp), or unset VM_TYPE"
    summary = f"{config.cite('VM_GAHP_SERVER')} {setup.gahp_error}{stale_note(setup)}"
    return fail("not-installed", summary, advice(note, RESTART_STARTD))
