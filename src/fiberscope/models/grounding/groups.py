"""Groups of like inputs: spectral clustering of the graph of nearest neighbours."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from fiberscope.util.arrays import Array

NEIGHBOURS = 10

_ROUNDS = 6  # of subspace iteration
_STEPS = 6  # of a lazy walk in each round
_DIFFUSION = 8  # steps of the walk whose distances the groups follow
_RATE_OF_A_PART = 0.975  # an eigenvalue above it stands for a part that keeps about 96% of its edges to itself
_GROUPS_FOR_A_PART = 1.3
_LEAST_WEIGHT = 0.01  # keeps an input with a wrong label attached to the graph


def nearest_neighbours(points: Array) -> Array:
    if len(points) == 1:
        return np.zeros((1, 1), dtype=np.int32)
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(points) - 1), algorithm="brute").fit(points)
    return np.asarray(search.kneighbors(return_distance=False), dtype=np.int32)


def neighbour_graph(neighbours: Array, profiles: Array | None = None) -> sparse.csr_array:
    """With `profiles`, of unit length, an edge counts as far as the profiles at its ends are alike."""
    count, each = neighbours.shape
    weights = np.ones(neighbours.shape, dtype=np.float32)
    if profiles is not None:
        weights = np.maximum(np.einsum("iv,ikv->ik", profiles, profiles[neighbours]) ** 2, _LEAST_WEIGHT)
    graph = sparse.csr_array((weights.ravel(), neighbours.ravel(), each * np.arange(count + 1)), (count, count))
    return graph + graph.T


class Groups(NamedTuple):
    group_of: Array
    off_centre: Array  # for each input, the distance to the centre of its group
    ties: Array  # the weight of the edges between each two groups

    def joined(self, joins: Array) -> "Groups":
        """With the groups that have equal numbers in `joins` taken as one."""
        members = np.eye(joins.max() + 1)[joins]
        return Groups(joins[self.group_of], self.off_centre, members.T @ self.ties @ members)

    def closest_joins(self, count: int) -> Array:
        """Joins the most closely tied groups, by average linkage, until so many are left."""
        if len(self.ties) <= count:
            return np.arange(len(self.ties))
        degrees = self.ties.sum(1)
        distances = 1 - self.ties / np.sqrt(np.outer(degrees, degrees))
        return np.asarray(cut_tree(linkage(squareform(distances, checks=False), "average"), count)[:, 0])


def find_groups(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> Groups:
    """So many groups; or up to twice as many, where the graph falls into nearly that many parts by itself."""
    inputs = graph.shape[0]
    if inputs <= count:
        return Groups(np.arange(inputs), np.zeros(inputs), graph.toarray())
    rates, modes = _slowest_modes(graph, min(2 * count, inputs), rng)
    count = int(np.clip(_GROUPS_FOR_A_PART * (rates > _RATE_OF_A_PART).sum(), count, len(rates)))
    coordinates = normalize(modes[:, -count:] * np.maximum(rates[-count:], 0) ** _DIFFUSION)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct points than groups
        means = KMeans(count, n_init=1, random_state=int(rng.integers(2**31))).fit(coordinates)
    off_centre = np.linalg.norm(coordinates - means.cluster_centers_[means.labels_], axis=1)
    group_of = np.unique(means.labels_, return_inverse=True)[1]
    members = sparse.csr_array((np.ones(inputs), (np.arange(inputs), group_of)))
    return Groups(group_of, off_centre, (members.T @ graph @ members).toarray())


def _slowest_modes(graph: sparse.csr_array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Subspace iteration, since Lanczos methods miss the repeated eigenvalues of a graph that falls into parts."""
    scale = sparse.diags_array(graph.sum(1) ** -0.5)
    walk = (0.7 * scale @ graph @ scale + 0.3 * sparse.eye_array(graph.shape[0])).astype(np.float32).tocsr()
    basis = rng.standard_normal((graph.shape[0], count), dtype=np.float32)
    for _ in range(_ROUNDS):
        for _ in range(_STEPS):
            basis = walk @ basis
        lengths, turn = np.linalg.eigh((basis.T @ basis).astype(float))
        basis = basis @ (turn / np.sqrt(np.maximum(lengths, 1e-6 * lengths[-1]))).astype(np.float32)
    rates, turn = np.linalg.eigh(basis.T @ (walk @ basis))
    return rates, basis @ turn
