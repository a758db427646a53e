"""Routing the linear algebra of feectools and Psydac through Sateen."""

import collections
import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from ..errors import InvalidError
from .methods import REPLACEMENTS, solver_dot
from .mirror import PACKAGES, Uncovered, settle_gpu_route


class Acceleration:
    """What accelerate() has changed. As a context manager it undoes that on leaving.

    `calls` counts, by method, the calls that Sateen ran. `fallbacks` counts, by method and reason,
    those that went to the original.
    """

    def __init__(self) -> None:
        self.calls: collections.Counter[str] = collections.Counter()
        self.fallbacks: collections.Counter[str] = collections.Counter()
        self._originals: dict[tuple[type, str], Callable[..., Any]] = {}

    def _replace(self, owner: type, name: str, replacement: Callable[..., Any]) -> None:
        original = self._originals[owner, name] = vars(owner)[name]
        label, calls, originals = f"{owner.__name__}.{name}", self.calls, self._originals

        @functools.wraps(original)
        def method(*arguments: Any, **options: Any) -> Any:
            if originals:  # A bound method can outlive undo().
                try:
                    result = replacement(*arguments, **options)
                except (Uncovered, InvalidError) as reason:
                    self.fallbacks[f"{label}: {reason}"] += 1
                else:
                    calls[label] += 1
                    return result
            return original(*arguments, **options)

        setattr(owner, name, method)

    def _cover(self, package: str) -> None:
        for (module, class_name, name), replacement in REPLACEMENTS.items():
            owner = getattr(importlib.import_module(f"{package}.linalg.{module}"), class_name, None)
            if owner and name in vars(owner) and (owner, name) not in self._originals:
                self._replace(owner, name, replacement)
                if name == "solve_with_pc":
                    self._originals[owner, "dot"] = vars(owner)["dot"]
                    owner.dot = solver_dot

    def undo(self) -> None:
        """Puts the original methods back."""
        while self._originals:
            (owner, name), original = self._originals.popitem()
            setattr(owner, name, original)

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        state = "on" if self._originals else "undone"
        return f"<Acceleration {state}: calls {dict(self.calls)}, fallbacks {dict(self.fallbacks)}>"


_current = Acceleration()


def accelerate() -> Acceleration:
    """Speeds up the products, transposes, Kronecker solves and CG of feectools and Psydac.

    It changes whichever of the two is imported, or else each that is installed, and reaches objects
    that exist already. Their arrays and conventions stay. Until it is undone, another call returns
    the same Acceleration.
    """
    global _current
    packages = [name for name in PACKAGES if name in sys.modules]
    packages = packages or [name for name in PACKAGES if importlib.util.find_spec(name)]
    if not packages:
        raise ImportError("neither feectools nor psydac is installed")
    if not _current._originals:
        _current = Acceleration()
    for package in packages:
        _current._cover(package)
    settle_gpu_route()
    return _current
