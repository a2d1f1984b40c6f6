"""A finding about one card. What that means for the slots is left to the verdict."""

from nodecheck.condor.gpus import short_id
from nodecheck.model.finding import Finding, fail, warn
from nodecheck.model.text import advice
from nodecheck.probes.gpu.nvml import Card

RESET = "Once it is idle, reset it (nvidia-smi --gpu-reset) or reboot"
RESEAT = "Reboot the node, and reseat or replace a card that stays away"


def id_of_card(card: Card) -> str:
    return short_id(card.uuid) or card.pci or f"CUDA{card.index}"


def name_of(card: Card) -> str:
    where = f"PCI {card.pci}" if card.pci else f"card {card.index}"
    return f"{short_id(card.uuid)} ({where})" if card.uuid else f"the GPU at {where}"


def fail_card(card: Card, code: str, what: str, note: str, *commands: str) -> Finding:
    """The commands, if there are any, mend it at once."""
    finding = fail(code, f"{name_of(card)} {what}", advice(note, *commands))
    return finding.confined_to(id_of_card(card), is_mended_at_once=bool(commands))


def warn_of_card(card: Card, code: str, what: str, note: str) -> Finding:
    remedy = advice(note, f"nvidia-smi -q -i {card.index}" if card.index >= 0 else "nvidia-smi -q")
    return warn(code, f"{name_of(card)} {what}", remedy).confined_to(id_of_card(card))
