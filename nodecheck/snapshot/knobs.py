"""Leaves out of a snapshot the knobs that no check reads."""

from collections.abc import Collection, Mapping

from nodecheck.condor.knobs import Config
from nodecheck.model.facts import Attempt, Facts, known
from nodecheck.model.record import replace
from nodecheck.probes.condor.drift import Drift

_LEFT_OUT = "(left out)"


def with_only(knobs: Collection[str], config: Config, drift: Attempt[Drift]) -> Facts:
    """The facts that hold knobs. Of one that has merely been edited, only the name stays."""
    names = {*knobs, *known(drift, Drift({})).running}

    def kept(values: Mapping[str, str]) -> dict[str, str]:
        return {
            name: text if name in knobs or not text else _LEFT_OUT
            for name, text in values.items()
            if name in names
        }

    facts: Facts = {
        Config: replace(
            config,
            values=kept(config.values),
            sources={name: place for name, place in config.sources.items() if name in names},
            unwritten=tuple(filter(names.__contains__, config.unwritten)),
            unread=None,
            environment={},
            startd_config=None,
        )
    }
    if isinstance(drift, Drift):
        facts[Drift] = Drift(kept(drift.running))
    return facts
