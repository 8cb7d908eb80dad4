"""Choosing the threads and the precision of a run."""

import ctypes
import os
import platform

import torch

from arcbraid.runtime.windows import allowed_cores

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as in malloc.h


def tune_cpu(threads: int | None) -> None:
    # Threads spin as they wait for each other, so one that shares its core slows all fifty-fold.
    torch.set_num_threads(threads or max(1, min(torch.get_num_threads(), allowed_cores() - 1)))
    torch.set_flush_denormal(True)
    # oneDNN compiles kernels for each shape of batch, and by default forgets them too soon.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "8192")
    if platform.libc_ver()[0] == "glibc":  # It would hand each batch's memory back to the system.
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 1 << 30)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 1 << 25)


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` takes bfloat16 only on CPUs that multiply it in hardware."""
    if precision == "auto":
        capabilities = torch.cpu.get_capabilities()
        native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
        return torch.bfloat16 if device.type == "cpu" and native else torch.float32
    return torch.bfloat16 if precision == "bfloat16" else torch.float32
