"""Puts the likeliest cause first, and folds differences that are many and alike. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Optional

from nodecheck.model.record import Record
from nodecheck.pool.diff.differences import Mismatch, amount_in
from nodecheck.pool.diff.mentions import Testimony, naming
from nodecheck.pool.diff.topics import TOPICS

_MOST_APART, _FIRST_EPHEMERAL_PORT = 2, 32768
# Their keys are common words, which name nothing in a job's output.
_KNOWN_BY_SYMPTOMS = ("account", "list", "system", "size", "network", "process", "flag", "group")
NAMED, HINTED, UNMENTIONED = 2, 1, 0


class Lead(Record):
    """One difference, or many of one topic and direction."""

    differences: list[Mismatch]
    mention: int = UNMENTIONED
    testimony: Optional[Testimony] = None

    @property
    def first(self) -> Mismatch:
        return self.differences[0]


def ranked(found: Sequence[Mismatch], lines: Sequence[Testimony]) -> list[Lead]:
    leads, alike = [], defaultdict(list)
    for one in found:
        named = (naming(name, lines) for name in _names_of(one))
        if testimony := next(filter(None, named), None):
            leads.append(Lead([one], NAMED, testimony))
        elif not _is_a_port_by_chance(one):
            alike[one.topic, one.is_a_loss, one.is_a_gain].append(one)
    for (topic, _, is_a_gain), some in alike.items():
        is_fleeting = TOPICS[topic].is_fleeting
        symptoms = "" if is_a_gain and not is_fleeting else TOPICS[topic].symptoms
        hint = next((line for line in lines if symptoms and re.search(symptoms, line.words)), None)
        if is_fleeting and not hint:
            continue
        bundles = [some] if len(some) > _MOST_APART else [[one] for one in some]
        leads += (Lead(bundle, HINTED if hint else UNMENTIONED, hint) for bundle in bundles)
    return sorted(leads, key=_likelihood, reverse=True)


def _is_a_port_by_chance(one: Mismatch) -> bool:
    """The kernel hands those out at random, to HTCondor's daemons too."""
    return one.topic == "port" and (amount_in(one.key) or 0) >= _FIRST_EPHEMERAL_PORT


def _likelihood(lead: Lead) -> tuple[int, int]:
    one = lead.first
    # What a node has more of seldom breaks a job, unless it is a setting.
    is_spare = one.is_a_gain and one.topic not in ("variable", "etc", "port")
    return lead.mention, TOPICS[one.topic].weight + 3 * one.is_a_loss - 4 * is_spare


def _names_of(one: Mismatch) -> Iterator[str]:
    """What a job would print, if it stumbled over this."""
    if one.topic in _KNOWN_BY_SYMPTOMS:
        return
    if one.topic == "port":  # a bare number can be anything
        yield from (f"{before}{one.key}" for before in (":", "port ", "Port ", "port=", "', "))
        return
    yield one.key
    if one.topic == "variable":
        own, usual = ({*re.split(r"[:,;\s]", value or "")} for value in (one.bad, one.good))
        yield from sorted(part for part in own - usual if len(part) > 3)
        yield from re.findall(r"://(?:[^/@]*@)?([\w.-]+)", one.bad or "")
    elif one.topic in ("bytes", "content", "etc", "etc-content"):
        yield one.key.rpartition("/")[2]
    elif one.topic == "connection":
        yield one.key.rpartition(":")[0]
    elif one.topic == "package":
        yield re.sub(r"^(python3?|perl|r-cran|R)-", "", one.key)
