"""The ids of rows and clusters, and the slots in which their sums are kept.

Few units get a slot each. Many are pooled in slots at random: a pool of independent units is
again an independent unit, so the pools show how skewed and how well determined an error is.
"""

from dataclasses import dataclass
from decimal import Decimal
from hashlib import blake2b
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Ints
from bootwise.data.groups import check_exact
from bootwise.engine.counter import bits
from bootwise.engine.jit import kernel
from bootwise.errors import DataError

SLOTS = 4096
_POOLING = np.uint64(0x706F6F6C73)


@kernel
def _hash_all(key: np.uint64, ids: Ints, out: np.ndarray) -> None:
    for i in range(len(ids)):
        out[i] = bits(key, ids[i])


def hashed(key: np.uint64, ids: Ints) -> np.ndarray:
    """The key of each unit in the stream ``key``."""
    out = np.empty(len(ids), np.uint64)
    _hash_all(key, np.require(ids, requirements=["C", "W"]), out)
    return out


def label_ids(labels: pd.Series) -> Ints:
    """A 64-bit id for each label, none missing, that is the same in every process.

    It goes by value and not by type, since a column may be integers in one partition, and doubles
    or categories in another. Whole numbers are their own ids.
    """
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "biu":
        return labels.to_numpy().astype(np.int64, copy=False)
    codes, levels = pd.factorize(labels)
    if isinstance(levels.dtype, pd.CategoricalDtype):
        levels = levels.astype(levels.dtype.categories.dtype)
    return _level_ids(levels)[codes]


def _level_ids(levels: pd.Index) -> Ints:
    kind = levels.dtype.kind
    if kind in "biu":
        return np.asarray(levels).astype(np.int64)
    if kind == "f":
        values = np.asarray(levels, dtype=float)
        check_exact(np.asarray(levels), "cluster")
        whole = (values == np.floor(values)) & (np.abs(values) < 2.0**63)
        return np.where(whole, np.where(whole, values, 0).astype(np.int64), values.view(np.int64))
    if kind in "mM":
        return (pd.to_datetime if kind == "M" else pd.to_timedelta)(levels).as_unit("ns").asi8
    objects = np.asarray(levels, dtype=object)
    if pd.api.types.infer_dtype(objects) in ("string", "bytes"):
        return pd.util.hash_array(objects, categorize=False).view(np.int64)
    return np.array([_id(level) for level in objects], dtype=np.int64)


def _id(label: Any) -> int:
    if isinstance(label, Integral | Decimal) and label == int(label):
        if -(2**63) <= int(label) < 2**63:
            return int(label)
    elif isinstance(label, Real | Decimal):
        return int(_level_ids(pd.Index([float(label)]))[0])
    elif isinstance(label, str | bytes):
        return int(_level_ids(pd.Index([label], dtype=object))[0])
    return int.from_bytes(blake2b(str(label).encode(), digest_size=8).digest(), signed=True)


@dataclass(frozen=True, eq=False)
class Slots:
    """``known`` holds the sorted ids if each has a slot, and is None if they are pooled."""

    known: Ints | None
    pools: int = SLOTS

    @classmethod
    def of(cls, ids: Ints) -> "Slots":
        for part in (ids[: 4 * SLOTS], ids):  # the start mostly settles it
            if len(distinct := pd.unique(part)) > SLOTS:
                return cls(None)
        return cls(np.sort(distinct))

    def __or__(self, other: "Slots") -> "Slots":
        if self.known is None or other.known is None:
            return Slots(None)
        return Slots.of(np.concatenate([self.known, other.known]))

    @property
    def pooled(self) -> bool:
        return self.known is None

    @property
    def count(self) -> int:
        return self.pools if self.known is None else len(self.known)

    def __call__(self, ids: Ints) -> Ints:
        if self.known is None:
            return (hashed(_POOLING, ids) & np.uint64(self.pools - 1)).view(np.int64)
        slots = pd.Index(self.known).get_indexer(ids)
        if (slots < 0).any():
            raise DataError(CHANGED)
        return slots


CHANGED = "the data changed between two passes; save them, or persist the Dask frame, first"
