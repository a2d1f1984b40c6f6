"""The fault table: what is done to a real pool, and what nodecheck must then say."""

import importlib
import pkgutil


def all_cases():
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"cases.{name}") for name in names)
    return [case for module in modules for case in getattr(module, "CASES", ())]
