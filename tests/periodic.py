"""The hook and the agent, played on facts."""

import json

from nodecheck.model import wire
from nodecheck.model.facts import RunContext
from nodecheck.model.request import Mode, Request
from nodecheck.model.run_state import AgentReport, RunState, validity
from nodecheck.node.hints import decide_with_hints as decide
from nodecheck.outputs import classad
from nodecheck.outputs.json import document
from samples import NOW, changed


class Node:
    """Runs on facts. What one run leaves for another passes through JSON, as it does on disk."""

    def __init__(self):
        self.time, self.state, self.agents = NOW, RunState(), AgentReport()

    def facts(self, mode, changes):
        return changed(Request(mode), RunContext("ep.test", self.time), *changes)

    def agent(self, *changes):
        report = decide(self.facts(Mode.AGENT, changes), AgentReport(), RunState()).report
        stored = {**document(report), "valid_until": self.time + validity()}
        self.agents = wire.decode(AgentReport, json.dumps(stored).encode())

    def hook(self, *changes, after=300):
        """Its ad without the prefix of the names, and `update` for the last line."""
        self.time += after
        verdict = decide(self.facts(Mode.CRON, changes), self.agents, self.state)
        self.state = wire.decode(RunState, wire.encode(verdict.state))
        *lines, last = classad.for_the_startd(verdict).replace("undefined", "null").splitlines()
        pairs = (line.removeprefix("NodeCheck").split(" = ", 1) for line in lines)
        return {
            "update": last != "-",
            **{name: value if value[0] == "!" else json.loads(value) for name, value in pairs},
        }


def holds(ad, **expected):
    assert {name: ad[name] for name in expected} == expected
