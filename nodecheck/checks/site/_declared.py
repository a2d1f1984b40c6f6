"""Holds what was seen against what a `[site.NAME]` table declares."""

from nodecheck.checks.site._script import as_typed, finding_in, values_in
from nodecheck.model.declared import Amount, Bounds, Declared, Measure, Scalar, Unit
from nodecheck.model.finding import Finding, fail, ok, skip, warn
from nodecheck.model.text import advice, duration, listing, size
from nodecheck.probes.site.declared import Seen
from nodecheck.probes.site.kind import Figure, Sight, kinds_in

CODES = {
    "too-low": "Raise the figure that the summary names, or lower the check's bound.",
    "too-high": "Lower the figure that the summary names, or raise the check's bound.",
    "missing": "Restore or start what the summary names.",
    "present": "Remove or stop what the summary names.",
    "differs": "Make it as the check declares, or correct the check.",
    "not-mounted": "Mount it.",
    "not-working": "Mend it, or the server behind it.",
    "closed": 'Open the folder to jobs, or ask only for options = "rw".',
}


def findings_on(seen: Seen, asked: Declared) -> list[Finding]:
    measures = {key: form for one in kinds_in(asked) for key, form in one.keys.items()}
    findings = []
    for sight in seen.sights:
        if isinstance(sight, Sight):
            findings.append(_of_a_sight(sight))
        elif sight.key in asked.bounds and isinstance(measure := measures[sight.key], Measure):
            findings.append(_of_a_figure(sight, asked.bounds[sight.key], measure.unit))
    if any(one.status.is_problem for one in findings) or len(findings) == 1:
        return findings
    return [ok(listing((one.summary for one in findings), 4)) if findings else skip("no figure")]


def values_of(seen: Seen) -> dict[str, Scalar]:
    """What the check could publish. Of several figures of one key, the first."""
    values: dict[str, Scalar] = {}
    for sight in reversed(seen.sights):
        if isinstance(sight, Figure):
            values[sight.key] = round(sight.value, 2) if sight.value % 1 else int(sight.value)
        elif sight.ran:
            values |= values_in(sight.ran)
    return values


def _of_a_sight(sight: Sight) -> Finding:
    if sight.ran and not sight.words:
        return finding_in(sight.ran)
    if not sight.differs:
        return ok(sight.words)
    note = CODES[sight.differs].removesuffix(".").replace("what the summary names", sight.subject)
    remedy = advice(f"{note}. To look", as_typed(*sight.look)) if sight.look else advice(note)
    verdict = warn if sight.differs == "closed" else fail
    return verdict(sight.differs, sight.words, remedy).about(sight.subject)


def _of_a_figure(figure: Figure, bounds: Bounds, unit: Unit) -> Finding:
    def plain(amount: Amount) -> float:
        return amount.number * (figure.scales[amount.scale] if amount.scale else 1)

    def missed(code: str, how: str, bound: Amount) -> Finding:
        # Rounding must not make the two figures read the same.
        is_close = _format_amount(plain(bound), unit) == _format_amount(figure.value, unit)
        found, wanted = (_format_amount(n, unit, is_close) for n in (figure.value, plain(bound)))
        if bound.scale:
            wanted += f" ({bound.number:g}{'%' if bound.scale == '%' else f' per {bound.scale}'})"
        note = f"Bring {figure.what} to {how} {wanted}, or change {figure.key} in the settings"
        summary = f"{figure.what} is {found}; it should be {how} {wanted}"
        return fail(code, summary, advice(note)).about(figure.subject or figure.key)

    if bounds.least and figure.value + figure.slack < plain(bounds.least):
        return missed("too-low", "at least", bounds.least)
    if bounds.most and figure.value - figure.slack > plain(bounds.most):
        return missed("too-high", "at most", bounds.most)
    limits = (("at least", bounds.least), ("at most", bounds.most))
    wanted = " and ".join(f"{how} {_format_amount(plain(one), unit)}" for how, one in limits if one)
    return ok(f"{figure.what} is {_format_amount(figure.value, unit)} ({wanted})")


def _format_amount(number: float, unit: Unit, exactly: bool = False) -> str:
    if unit is Unit.COUNT:
        return f"{round(number, 2):,.12g}"
    if exactly:
        return f"{round(number, 2):,.12g} {unit.value}"
    if unit is Unit.SPEED:
        return f"{number / 1000:g} Gb/s"
    return size(number / 2**20) if unit is Unit.BYTES else duration(number)
