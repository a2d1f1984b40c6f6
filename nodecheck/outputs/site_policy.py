"""Each of the site's checks, with the policy in force, for `list` and `explain`."""

from collections.abc import Mapping

from nodecheck.model.kinds import Blocks
from nodecheck.model.record import Record
from nodecheck.model.request import Request

_USUAL_TIMEOUT = 10


class SitePolicy(Record):
    id: str
    title: str
    blocks: Blocks
    state: str  # "on", "off" in the settings, or for "other hosts"
    needs_root: bool
    policy: Mapping[str, object]


def site_policies(request: Request, scripts: Mapping[str, str]) -> list[SitePolicy]:
    settings = request.settings
    named = (id_.partition(".")[2] for id_ in settings.checks if id_.startswith("site."))
    names = dict.fromkeys([*settings.site, *scripts, *named])
    return [_policy(name, request, scripts.get(name, "")) for name in names]


def _policy(name: str, request: Request, script: str) -> SitePolicy:
    check_id, settings = f"site.{name}", request.settings
    asked, override = settings.site.get(name), settings.override(check_id)
    blocks = override.blocks or ()
    if asked:
        title = ", ".join(f"{key} = {value}" for key, value in asked.written.items())
        files = list(asked.files)
    elif script:
        title, files = f"Runs {script}", [script]
    else:
        title, files = "No table declares it, and no script was found.", []
    is_elsewhere = asked and not asked.is_for(request.host)
    state = "off" if not request.allows(check_id) else "other hosts" if is_elsewhere else "on"
    policy = {
        "state": state,
        "severity": override.severity or "as it finds",
        "timeout": override.thresholds.get("timeout") or _USUAL_TIMEOUT,
        "classes": {kind: settings.classes[kind] for kind in blocks if kind in settings.classes},
        "remedy": " ".join(override.remedy),
        "publish": dict(override.publish),
        "files": files,
    }
    return SitePolicy(check_id, title, blocks, state, bool(asked and asked.as_root), policy)
