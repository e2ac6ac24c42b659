"""How much more memory this process can get."""

import sys
from collections.abc import Iterator
from pathlib import Path

# Kept back for what no estimate counts: the compiler, the threads' stacks and BLAS's buffers.
_RESERVE = 256 * 2**20
# By the controllers that /proc/self/cgroup lists, none in version 2 and "memory" in version 1: the
# files of a group's limit and usage, and the prefix of its totals in memory.stat.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_bytes() -> int:
    """The least that is left of physical memory, of a container's limit and of ``ulimit``."""
    import psutil

    left = min([psutil.virtual_memory().available, *_left_by_ulimit(), *left_by_cgroups()])
    return max(left - _RESERVE, 0)


def _left_by_ulimit() -> Iterator[int]:
    if sys.platform == "win32":
        return
    import resource

    import psutil

    for kind, measure in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            used = psutil.Process().memory_info()
            yield limit - getattr(used, measure, used.rss)  # macOS does not report "data"


def left_by_cgroups(root: Path = Path("/")) -> Iterator[int]:
    """What the process's Linux control groups leave, and each group above them.

    Cached files count as free, since the kernel drops them before it refuses memory.
    """
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        limit_file, usage_file, prefix = _CGROUP_FILES[controllers]
        group = Path(path.lstrip("/"))
        for name in (group, *group.parents):  # a container may see its own group as the top one
            folder = root / "sys/fs/cgroup" / controllers / name
            if (limit := _read(folder / limit_file).strip()).isdigit():
                stat = dict(row.split() for row in _read(folder / "memory.stat").splitlines())
                cached = sum(int(stat.get(f"{prefix}{s}_file", 0)) for s in ("active", "inactive"))
                yield int(limit) - int(_read(folder / usage_file) or 0) + cached


def _read(path: Path) -> str:
    """The text of a file that this system may not have, or may not show."""
    try:
        return path.read_text()
    except OSError:
        return ""
