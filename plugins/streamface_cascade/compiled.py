"""How this package's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

uint64 = cast(Callable[[Any], int], numba.uint64)
"""For indices: Numba tests signed ones for being negative, which stops LLVM from vectorising."""
_njit: Any = numba.njit


def kernel(function: Function) -> Function:
    return cast(Function, _njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For helpers of a kernel. They must share its file, which is all that its cache watches."""
    # Without the runtime they cannot allocate, and do not count references to their arguments.
    return cast(Function, _njit(forceinline=True, error_model="numpy", _nrt=False)(function))
