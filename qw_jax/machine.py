"""This machine's cores and memory, without importing JAX."""

import ctypes
import os
import platform

import psutil


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def reuse_freed_memory() -> None:
    """Have glibc keep large blocks for reuse. It would map XLA's scratch space anew, page by page, in every call."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)
