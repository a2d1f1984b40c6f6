"""What the facts say that the node is made of."""

from nodecheck.condor.knobs import Config
from nodecheck.model import wire
from nodecheck.model.facts import Facts, known
from nodecheck.model.inventory import Inventory, digest
from nodecheck.model.record import replace
from nodecheck.model.request import Request
from nodecheck.model.settings import Settings
from nodecheck.probes.gpu.nvml import Nvml
from nodecheck.probes.host.machine import Machine

_SETTINGS = "nodecheck.toml"  # stands for all of nodecheck's own files


def take_inventory(facts: Facts) -> Inventory:
    machine = known(facts.get(Machine, Machine(0, 0)), Machine(0, 0))
    config = known(facts.get(Config, Config({})), Config({}))
    nvml = known(facts.get(Nvml, Nvml()), Nvml())
    files = config.digests
    if files and not facts[Request].settings_error:
        files = files | _digest_of(facts[Request].settings)
    return Inventory(
        boot=machine.boot,
        model=machine.model,
        cpus=machine.cpus,
        memory_mib=machine.memory_mib,
        gpus=len(nvml.cards),
        gpu_driver=nvml.version,
        kernel=machine.kernel,
        htcondor=".".join(map(str, config.version)),
        configuration=files,
    )


def _digest_of(settings: Settings) -> dict[str, str]:
    if (said := replace(settings, files=(), folder=Settings().folder)) == Settings():
        return {}
    return {_SETTINGS: digest(wire.encode(said).decode())}
