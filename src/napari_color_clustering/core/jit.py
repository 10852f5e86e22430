"""The decorator that compiles every kernel."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers leave NaN out before a kernel sees it. Infinity keeps its meaning.
_STRICT = frozenset({"nnan", "nsz", "contract"})


class _Kernel:
    """A function that numba compiles when it is first called: importing numba takes 0.3 s."""

    def __init__(self, function: Callable[..., Any], flags: frozenset[str]) -> None:
        self.function = function
        self.flags = flags

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks a global for, so that kernels can call each other."""
        return self._callee._numba_type_

    @cached_property
    def _callee(self) -> Any:
        # It becomes a part of its caller, and compiles sooner without a way in from Python.
        return self._compiled(no_cpython_wrapper=True)

    @cached_property
    def dispatcher(self) -> Any:
        # numba names a cache file after the function and watches that function's file only.
        # With the callees' sources in the name, a change to one of them is never missed.
        sources = b"".join(_digest(path) for path in sorted(self._files()))
        self.function.__qualname__ = (
            f"{self.function.__name__}_{hashlib.sha256(sources).hexdigest()[:12]}"
        )
        try:
            return self._compiled(cache=True)
        except RuntimeError:  # No cache folder can be written.
            return self._compiled()

    def _compiled(self, **options: bool) -> Any:
        import numba

        options |= {"nogil": True, "no_cfunc_wrapper": True}
        return numba.njit(self.function, error_model="numpy", fastmath=set(self.flags), **options)

    def _files(self) -> set[str]:
        files = {__file__, inspect.getfile(self.function)}
        for name in self.function.__code__.co_names:
            callee = self.function.__globals__.get(name)
            if isinstance(callee, _Kernel) and callee is not self:
                files |= callee._files()
        return files


@cache
def _digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL. `blocks.map_blocks` makes it parallel.

    numba's own `parallel=True` is never used: on its fallback threading layer, a second thread
    that enters a parallel kernel aborts the process, and napari runs such kernels itself.
    """
    return cast("Function", _Kernel(function, _STRICT))


def summing_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered, which lets them vectorize."""
    return cast("Function", _Kernel(function, _STRICT | {"reassoc"}))
