"""The site's programs that a job meets on its way to starting."""

from nodecheck.condor.knobs import Config

WRAPPER, STARTER = "USER_JOB_WRAPPER", "STARTER"
PREPARE_HOOKS = ("PREPARE_JOB_BEFORE_TRANSFER", "PREPARE_JOB")
LATER_HOOKS = ("UPDATE_JOB_INFO", "JOB_EXIT")


def hook_keyword(config: Config, slot_type: int) -> str:
    """That of a job that names none."""
    knobs = ("STARTER_JOB_HOOK_KEYWORD", "STARTER_DEFAULT_JOB_HOOK_KEYWORD")
    return next(filter(None, (config.text(config.for_starter(k, slot_type)) for k in knobs)), "")


def hook_knobs(config: Config, slot_type: int) -> dict[str, str]:
    """The knob of each hook that is set, by the hook's name."""
    keyword = hook_keyword(config, slot_type).upper()
    knobs = {
        hook: config.for_starter(f"{keyword}_HOOK_{hook}", slot_type)
        for hook in (*PREPARE_HOOKS, *LATER_HOOKS)
    }
    return {hook: knob for hook, knob in knobs.items() if keyword and config.text(knob)}


def wrapper_knob(config: Config, slot_type: int) -> str:
    """Empty if such slots have no wrapper."""
    knob = config.for_starter(WRAPPER, slot_type)
    return knob if config.text(knob) else ""


def script_knobs(config: Config, slot_type: int) -> list[str]:
    knobs = (wrapper_knob(config, slot_type), *hook_knobs(config, slot_type).values())
    return [knob for knob in knobs if knob]
