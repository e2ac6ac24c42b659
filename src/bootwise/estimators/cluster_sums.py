"""The form of a clustered `Linearisation` that adds up over any partition of its rows."""

from dataclasses import dataclass, replace

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups
from bootwise.engine.algebra import orthonormalise
from bootwise.engine.jit import simd_kernel
from bootwise.estimators import counted
from bootwise.estimators.linearisation import Linearisation, WorkingModel


@dataclass(frozen=True, eq=False)
class ClusterSums:
    """Each cluster's ``products`` ZᵀZ, for Z = [basis, scores, shared].

    A cluster-robust variance is unchanged by rotating a cluster's rows, so it needs no more.
    """

    estimate: Floats
    transform: Floats
    n: float
    products: Floats

    @classmethod
    def of(cls, part: Linearisation) -> "ClusterSums":
        assert part.cluster is not None
        shared = part.working.shared if part.working else np.ones(len(part.basis))
        rows = np.column_stack([part.basis, part.scores, shared])
        products = np.zeros((part.cluster.count, part.p + 2, part.p + 2))
        _add_products(
            rows, counted.times(np.ones(len(rows)), part.counts), part.cluster.codes, products
        )
        return cls(part.estimate, part.transform, part.n, products)

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        return replace(self, products=self.products + other.products)

    def linearise(self) -> Linearisation:
        """With a root of each cluster's products as its Z, and equal working variances."""
        products = self.products[self.products[:, -1, -1] > 0]
        count, width = products.shape[:2]
        sizes = np.sqrt(np.einsum("gjj->gj", products))
        divisors = np.maximum(sizes, 1e-150)
        values, vectors = np.linalg.eigh(products / divisors[:, None] / divisors[..., None])
        roots = np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT
        roots = (roots * sizes[:, None]).reshape(-1, width)
        basis, change = orthonormalise(roots[:, :-2], np.ones(len(roots)))  # against rounding
        return Linearisation(
            self.estimate,
            self.transform @ change,
            basis,
            roots[:, -2:-1],
            cluster=Groups(np.repeat(np.arange(count), width), np.arange(count)),
            working=WorkingModel(np.inf, shared=roots[:, -1]),
            n_observations=self.n,
        )


@simd_kernel
def _add_products(rows: Floats, counts: Floats, clusters: Ints, products: Floats) -> None:
    for i in range(len(rows)):
        g = clusters[i]
        for j in range(rows.shape[1]):
            factor = counts[i] * rows[i, j]
            for k in range(rows.shape[1]):
                products[g, j, k] += factor * rows[i, k]
