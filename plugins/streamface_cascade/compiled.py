"""How this package's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For helpers of a kernel. They must share its file, which is all that its cache watches."""
    # Without the runtime they cannot allocate, and do not count references to their arguments.
    return cast(Function, njit(forceinline=True, error_model="numpy", _nrt=False)(function))
