"""What one probe saw, and the masks that hide what is each node's own. No I/O."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from nodecheck.condor import events
from nodecheck.model.record import Record
from nodecheck.pool.trial import Visit

TROUBLE = "!"  # at the start of a value
_OF_ANY_SLOT = {
    r"(?<![\w.])(?:dir_|glide_|glidein_)\w+": "<slot>",
    r"(?i)slot\d+(?:_\d+)*": "<slot>",
    r"(?:GPU|MIG)-[0-9a-f-]{8,}": "<gpu>",
}


class NodeView(Record):
    host: str
    job: str
    facts: dict[str, dict[str, str]]  # by topic and key

    def of(self, topic: str) -> dict[str, str]:
        return self.facts.get(topic, {})

    @property
    def has_begun(self) -> bool:
        return "began" in self.of("probe")

    @property
    def has_ended(self) -> bool:
        return "ended" in self.of("probe")

    def has_listed(self, topic: str) -> bool:
        return self.of("list").get(topic) == "complete"


def view_of(visit: Visit) -> NodeView:
    facts: dict[str, dict[str, str]] = defaultdict(dict)
    for topic, key, value in re.findall(r"(?m)^([a-z-]+)\t([^\t\n]*)\t(.*)\n", visit.output):
        facts[topic][key] = value
    told = facts.pop("clock", {}).get("", "")
    ended = next((event.time for event in visit.log if event.code == events.ENDED), 0)
    if ended and re.fullmatch(r"[0-9]{1,12}", told):
        facts["clock"][""] = f"{int(told) - ended:.0f}"
    if _is_a_slots(facts["account"].get("name", "")):
        facts["account"].pop("id", None)
    return NodeView(visit.host, visit.job, dict(facts))


def mask_for(views: Sequence[NodeView]) -> Callable[[str], str]:
    """One for all, so that a node named like a program makes no difference."""
    masks = {}
    for view in views:
        own = dict(view.of("own"))
        names = view.host, own.pop("name", "")
        masks[own.pop("scratch", "")] = "<scratch>"
        masks |= dict.fromkeys(own, "<address>")
        masks |= dict.fromkeys((*names, *(one.partition(".")[0] for one in names)), "<host>")
        masks[view.job] = "<job>"
        if _is_a_slots(account := view.of("account").get("name", "")):
            masks[account] = "<account>"
    longest_first = sorted(filter(None, masks), key=len, reverse=True)
    words = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_])")

    @cache
    def masked(text: str) -> str:
        text = words.sub(lambda found: masks[found[0]], text)
        for pattern, mask in _OF_ANY_SLOT.items():
            text = re.sub(pattern, mask, text)
        return text

    return masked


def _is_a_slots(account: str) -> bool:
    return bool(re.search(r"[0-9]$", account))
