"""Has the startd's ads say which parts of their Requirements no job can make true."""

from nodecheck.condor.dropin import GATE
from nodecheck.condor.expressions import conjuncts, evaluate, is_expression, mentions, names_in
from nodecheck.condor.features import Feature
from nodecheck.condor.knobs import Config
from nodecheck.condor.slots import start_knobs
from nodecheck.model.facts import Attempt, NotApplicable
from nodecheck.model.probe import Target, probe
from nodecheck.model.record import Record
from nodecheck.model.request import Request
from nodecheck.probes.condor.processes import Daemons
from nodecheck.probes.condor.startd import Slots, ask_the_startd

HEALTH = "STARTD_HEALTH_EXPRS"


class Hopeless(Record):
    """Only of what holds in every slot."""

    errors: dict[str, str] = {}  # by knob, a term that is an error whatever the job
    is_unhealthy: bool = False  # by the site's own health expressions


class Unparsable(Record):
    knobs: list[str]
    errors: dict[str, str] = {}  # as in Hopeless, of the terms that need no ad


def _sites_terms(config: Config) -> dict[str, str]:
    """The knob of each."""
    terms = {term: knob for knob in start_knobs(config) for term in conjuncts(config.text(knob))}
    conditions = (term for term in terms if term.lower() not in ("", "true", "false"))
    return {term: terms[term] for term in conditions if not mentions(term, GATE)}


def _test_for_an_error(term: str) -> str:
    """A string is no error until && meets it. A term that needs the job may only lack one."""
    return f'[term = {term}; bad = isError(term && true) && unresolved(term) == ""].bad'


def _has_health_of_its_own(config: Config) -> bool:
    ours = config.text("NODECHECK_HEALTH")
    return not config.lacks(Feature.HEALTH_EXPRESSIONS) and config.text(HEALTH) not in ("", ours)


def _if_the_site_has_a_policy(config: Config, slots: Attempt[Slots]) -> Target:
    """Each query makes the startd recompute every slot, so ask again only for a reason."""
    if not (_sites_terms(config) or _has_health_of_its_own(config)):
        raise NotApplicable("the site adds nothing to START")
    if isinstance(slots, Slots) and not slots.whole:
        raise NotApplicable("no slot is there to evaluate START")
    return Target()


@probe(plan=_if_the_site_has_a_policy, deadline=3)
def evaluate_requirements(config: Config, daemons: Daemons, slots: Slots) -> Hopeless:
    """the startd"""
    terms = _sites_terms(config) if slots.machine.expression("Start") != "error" else {}
    tests = map(_test_for_an_error, terms)
    health = '(isError(Healthy) || Healthy == 0) && (NodeCheckClosedBy ?: "") == ""'
    said = ask_the_startd(config, daemons, "-af", health, *tests)
    columns = zip(*map(str.split, said.splitlines()))
    is_unhealthy, *are_errors = (set(column) == {"true"} for column in columns)
    return Hopeless({terms[one]: one for one, bad in zip(terms, are_errors) if bad}, is_unhealthy)


def _if_someone_waits(request: Request) -> Target:
    if request.mode.periodic:
        raise NotApplicable("a periodic run does not load the ClassAd parser for this")
    return Target()


def _is_plain(expression: str) -> bool:
    terms = conjuncts(expression.lower() or "true")
    return set(terms) <= {"true", f"my.{GATE.lower()} ?: true"}


@probe(plan=_if_someone_waits)
def parse_start(config: Config) -> Unparsable:
    """START"""
    sites = (knob for knob in start_knobs(config) if not _is_plain(config.text(knob)))
    if broken := [knob for knob in sites if not is_expression(config.text(knob))]:
        return Unparsable(broken)
    terms = _sites_terms(config)
    constant = (one for one in terms if all(map(_is_a_literal, names_in(one))))
    errors = {terms[one]: one for one in constant if evaluate(_test_for_an_error(one))}
    return Unparsable([], errors)


def _is_a_literal(word: str) -> bool:
    return word[0].isdecimal() or word in ("true", "false", "error", "undefined")
