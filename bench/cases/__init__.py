"""Each module here has a list CASES."""

import importlib
import pkgutil
import sys
from fnmatch import fnmatch

from bench.case import Case


def all_cases() -> list[Case]:
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [case for module in modules for case in module.CASES]


def cases_named(patterns: list[str]) -> list[Case]:
    chosen = [case for case in all_cases() if any(fnmatch(case.name, pattern) for pattern in patterns)]
    if not chosen:
        sys.exit("No case has such a name; bench/run --list names them.")
    return chosen
