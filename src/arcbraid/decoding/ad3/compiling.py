"""How the solver's loops are compiled, and the arrays that they take."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

# Scores are checked to be finite, and no divisor is zero.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL.

    Numba watches only that function's own file: after editing an `inner` function in another,
    delete this package's `__pycache__`.
    """
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Mark a function that compiled code calls. Called from Python, it runs as plain Python."""
    return numba.extending.register_jitable(**_OPTIONS)(function)
