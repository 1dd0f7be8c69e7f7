"""Caps the threads of the libraries that have only a process-wide setting."""

import os
from functools import lru_cache

import cv2


@lru_cache(maxsize=1)
def cap_library_threads(threads: int) -> None:
    from threadpoolctl import threadpool_limits

    # Their work here comes in small pieces, and their idle threads spin on the decoder's cores.
    share = max(1, threads // 2)
    cv2.setNumThreads(share)
    threadpool_limits(share)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(share)
