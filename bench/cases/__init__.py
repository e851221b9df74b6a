"""Each module here has a list CASES."""

import importlib
import pkgutil

from bench.case import Case


def all_cases() -> list[Case]:
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [case for module in modules for case in module.CASES]
