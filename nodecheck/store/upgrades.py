"""Each function brings a stored record from one version to the next."""

from nodecheck.model import wire
from nodecheck.model.closure import Closure, Scope
from nodecheck.model.finding import CardFault
from nodecheck.model.record import Record, replace
from nodecheck.store.format import Plain


class _Block(Record, array_like=True):
    kinds: tuple[str, ...]
    seen: int
    subjects: tuple[str, ...] = ()
    cards: tuple[CardFault, ...] = ()


def upgrade_run_state_1(plain: Plain) -> Plain:
    """It had each check's last block, where there are now closures."""
    closures = []
    for check, block in wire.convert(dict[str, _Block], plain.get("blocks", {})).items():
        for kind in block.kinds:
            whole = Closure(Scope(kind), check, since=block.seen, seen=block.seen)
            whole = replace(whole, subjects=block.subjects)
            closures += [card.narrow(whole) for card in block.cards] or [whole]
    return plain | {"closures": closures, "time": int(wire.convert(float, plain.get("saved", 0)))}
