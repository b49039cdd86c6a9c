"""Pickle the package's compiled functions by name.

Numba pickles a function as its bytecode, which another version of Python cannot run.
"""

import pkgutil
from functools import partial
from typing import Any

from numba.extending import is_jitted


class _Named(partial[Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return _look_up, (_name(self.func), *self.args)


def by_name[Value](value: Value) -> Value | partial[Any]:
    """The value; a ``partial`` of one of our compiled functions comes back bound to its name.

    A user's function is left to Numba, since its name may mean nothing where it is loaded.
    """
    if isinstance(value, partial) and is_jitted(value.func) and not value.keywords:
        name = _name(value.func)
        if name.startswith("lab.sampling."):
            return _look_up(name, *value.args)
    return value


def _name(function: Any) -> str:
    return f"{function.py_func.__module__}:{function.py_func.__qualname__}"


def _look_up(name: str, *arguments: Any) -> partial[Any]:
    """Saved pickles name this function and the compiled one: renaming either would break them."""
    return _Named(pkgutil.resolve_name(name), *arguments)
