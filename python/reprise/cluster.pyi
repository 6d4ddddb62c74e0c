# Generated from the registry by `UPDATE_STUBS=1 pytest python/tests/test_stubs.py`.

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from numpy.random import RandomState

from reprise._base import Clusterer

__all__ = [
    "DBSCAN",
    "EKP",
    "FDCA",
    "FPCMDACC",
    "HDBSCAN",
    "IWKM",
    "KAMILA",
    "KLFCMGM",
    "OCIL",
    "OPTICS",
    "PAM",
    "SBAC",
    "TGCA",
    "AffinityPropagation",
    "Agglomerative",
    "Auto",
    "Birch",
    "DensityPeaks",
    "FAMDKMeans",
    "GaussianMixture",
    "Genie",
    "Glyphs",
    "KMeans",
    "KPrototypes",
    "MeanShift",
    "Spectral",
    "SpectralCAT",
    "WFKPrototypes",
]

class _Options(TypedDict, total=False):
    random_state: int | RandomState | None
    distance: Literal["mixed", "euclidean", "manhattan", "cosine", "precomputed", "cw-ssim"]
    scaling: Literal["min-max", "z-score", "none"] | None
    missing_policy: Literal["nearest", "pairwise"]
    reduce: Literal["none", "umap"]
    umap_dims: int
    umap_neighbours: int
    umap_seed: int
    wavelet_transform: Literal["dual-tree", "steerable"]
    wavelet_levels: int | None
    wavelet_orientations: int
    wavelet_constant: float
    numeric: str | Iterable[str | int] | None
    categorical: str | Iterable[str | int] | None
    ordinal: str | Iterable[str | int] | None
    ignore: str | Iterable[str | int] | None
    levels: Mapping[Any, Iterable[object]] | None
    decimal: Literal["point", "comma"] | None
    dates: Literal["day-first", "month-first"] | None
    missing: str | Iterable[object] | None
    not_missing: str | Iterable[object] | None

class Auto(Clusterer):
    """Any table, no parameters: density peaks for shapes, a mixture model for the rest.

    Source: this project.

    Parameters
    ----------
    n_clusters : int | None, default=None
        The number of clusters; by default it is found. Values: a whole number of at least 1.
    without : Literal["shapes", "scales", "weights", "mixture", "likelihood", "gaps"] | None, default=None
        A step to leave out, for ablations only.
    """

    n_clusters: int | None
    without: Literal["shapes", "scales", "weights", "mixture", "likelihood", "gaps"] | None
    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        without: Literal["shapes", "scales", "weights", "mixture", "likelihood", "gaps"]
        | None = None,
        **options: Unpack[_Options],
    ) -> None: ...

class FDCA(Clusterer):
    """Density peaks that finds its own centres and cutoff, for mixed data.

    Source: Chen et al. 2017; Rodriguez and Laio 2014. This is a reconstruction: the publication
    leaves some steps open.

    Parameters
    ----------
    n_clusters : int | None, default=None
        The number of clusters, whose centres are then the rows of greatest ρ·δ. Values: a whole
        number of at least 1.
    kernel : Literal["count", "gaussian"], default='count'
        How the rows around a row add up to its density ρ.
    dc : float | None, default=None
        The cutoff distance. Unless it or `dc_percent` is set, it is found by bisection. Values:
        a number above 0.
    dc_percent : float | None, default=None
        Sets `dc` so that this percentage of the pairs of unequal rows are neighbours. Values: a
        number above 0 and up to 100.
    centres : Literal["prominence", "residual", "rank"], default='prominence'
        How the centres are found when `n_clusters` is not given.
    min_centre_density : float | None, default=None
        The minimum density of a centre, as a fraction of the mean over the distinct rows.
        Unless set it is 0.25 for `centres = "prominence"` and 0.5 otherwise. Values: a number
        of at least 0.
    ties : Literal["content", "row-order"], default='content'
        Which of two equally dense rows counts as denser.
    noise : Literal["none", "border", "border-mean"], default='none'
        Which rows are noise.
    filter_radius : float | None, default=None
        The strict filter by distance: rows farther than this from their centre are left out.
        Values: a number of at least 0.
    """

    n_clusters: int | None
    kernel: Literal["count", "gaussian"]
    dc: float | None
    dc_percent: float | None
    centres: Literal["prominence", "residual", "rank"]
    min_centre_density: float | None
    ties: Literal["content", "row-order"]
    noise: Literal["none", "border", "border-mean"]
    filter_radius: float | None
    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        kernel: Literal["count", "gaussian"] = "count",
        dc: float | None = None,
        dc_percent: float | None = None,
        centres: Literal["prominence", "residual", "rank"] = "prominence",
        min_centre_density: float | None = None,
        ties: Literal["content", "row-order"] = "content",
        noise: Literal["none", "border", "border-mean"] = "none",
        filter_radius: float | None = None,
        **options: Unpack[_Options],
    ) -> None: ...

class DBSCAN(Clusterer):
    """Chains of rows that have enough neighbours; the rest is noise.

    Source: Ester et al. 1996.

    Parameters
    ----------
    eps : float | None, default=None
        The farthest that a neighbour may be. Unless it or `eps_percent` is set, it is the knee
        of the sorted distances at which rows have `min_points` neighbours. Values: a number
        above 0.
    eps_percent : float | None, default=None
        Sets `eps` to the distance within which this percentage of the pairs of unequal rows
        lie. Values: a number above 0 and up to 100.
    min_points : int, default=5
        The neighbours, itself included, that make a row the core of a cluster. Values: a whole
        number of at least 1.
    """

    eps: float | None
    eps_percent: float | None
    min_points: int
    def __init__(
        self,
        eps: float | None = None,
        *,
        eps_percent: float | None = None,
        min_points: int = 5,
        **options: Unpack[_Options],
    ) -> None: ...

class HDBSCAN(Clusterer):
    """The most stable dense clusters at any radius; the rest is noise.

    Source: Campello, Moulavi and Sander 2013.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The fewest rows that count as a cluster. Values: a whole number of at least 2.
    min_points : int | None, default=None
        The neighbours, itself included, whose reach measures a row's density. Unless set it is
        `min_cluster_size`. Values: a whole number of at least 1.
    """

    min_cluster_size: int
    min_points: int | None
    def __init__(
        self,
        min_cluster_size: int = 5,
        *,
        min_points: int | None = None,
        **options: Unpack[_Options],
    ) -> None: ...

class FPCMDACC(Clusterer):
    """Density peaks with centres by regression and the cutoff by a particle swarm.

    Source: Chen and He 2015. This is a reconstruction: the publication leaves some steps open.

    Parameters
    ----------
    particles : int, default=10
        The number of particles. Values: a whole number from 1 to 1000.
    rounds : int, default=20
        The number of iterations of the particle swarm. Values: a whole number from 1 to 10000.
    """

    particles: int
    rounds: int
    def __init__(
        self, particles: int = 10, *, rounds: int = 20, **options: Unpack[_Options]
    ) -> None: ...

class KMeans(Clusterer):
    """Least squared distance to cluster means, with categories as one-hot columns.

    Source: Lloyd 1982; Arthur and Vassilvitskii 2007.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    starts : int, default=10
        The number of runs from different initial centres; the lowest-cost run is returned.
        Values: a whole number from 1 to 10000.
    init : Literal["k-means++", "random"], default='k-means++'
        How each run selects its initial centres.
    """

    n_clusters: int
    starts: int
    init: Literal["k-means++", "random"]
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        starts: int = 10,
        init: Literal["k-means++", "random"] = "k-means++",
        **options: Unpack[_Options],
    ) -> None: ...

class KPrototypes(Clusterer):
    """Means for the numbers and modes for the categories.

    Source: Huang 1998.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    starts : int, default=10
        The number of runs from different k-means++ seedings; the lowest-cost run is returned.
        Values: a whole number from 1 to 10000.
    gamma : float | None, default=None
        The cost of a mismatched category. Default: half the mean standard deviation of the
        scaled numeric columns, or 1 if there are none. Values: a number from 0 to 1e100.
    """

    n_clusters: int
    starts: int
    gamma: float | None
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        starts: int = 10,
        gamma: float | None = None,
        **options: Unpack[_Options],
    ) -> None: ...

class PAM(Clusterer):
    """Least total distance to k central rows; without k, the widest silhouette decides.

    Source: Kaufman and Rousseeuw 1990; Schubert and Rousseeuw 2021.

    Parameters
    ----------
    n_clusters : int | None, default=None
        The number of clusters. Default: the one with the highest mean silhouette. Values: a
        whole number of at least 1.
    max_k : int, default=25
        Without `n_clusters`, every k from 2 to this value is evaluated. Values: a whole number
        from 2 to 1000.
    algorithm : Literal["pam", "fasterpam"], default='pam'
        The search algorithm for the medoids.
    starts : int, default=1
        The number of `fasterpam` runs from different random medoids; the lowest-loss run is
        returned. Values: a whole number from 1 to 10000.
    """

    n_clusters: int | None
    max_k: int
    algorithm: Literal["pam", "fasterpam"]
    starts: int
    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_k: int = 25,
        algorithm: Literal["pam", "fasterpam"] = "pam",
        starts: int = 1,
        **options: Unpack[_Options],
    ) -> None: ...

class Glyphs(Clusterer):
    """Spectral clustering of small grey images, such as digits, by elastic matching of their
    edges.

    Source: this project.

    Parameters
    ----------
    n_clusters : int | None, default=None
        The number of clusters. Unless set, the widest gap in the spectrum gives it, up to 30.
        Values: a whole number of at least 1.
    likeness : Literal["pixels", "deskewed", "gradients", "elastic"], default='elastic'
        How images are compared; the data set's `distance` plays no part.
    neighbours : int | None, default=None
        Each image's neighbours. Unless set, the square root of the number of images, up to 50.
        Values: a whole number from 1 to 1000.
    """

    n_clusters: int | None
    likeness: Literal["pixels", "deskewed", "gradients", "elastic"]
    neighbours: int | None
    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        likeness: Literal["pixels", "deskewed", "gradients", "elastic"] = "elastic",
        neighbours: int | None = None,
        **options: Unpack[_Options],
    ) -> None: ...

class Birch(Clusterer):
    """A tree of small leaves built in one pass, then Ward's linkage of the leaves.

    Source: Zhang, Ramakrishnan and Livny 1996.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    threshold : float | None, default=None
        The maximum radius of a leaf. Default: 0.5, adjusted until there are from 5k to 2048
        leaves. Values: a number of at least 0.
    branching : int, default=50
        The maximum number of entries in a tree node. Values: a whole number from 4 to 1000.
    weighted : bool, default=False
        Whether the linkage weights each leaf by its row count. scikit-learn weights leaves
        equally.
    """

    n_clusters: int
    threshold: float | None
    branching: int
    weighted: bool
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        threshold: float | None = None,
        branching: int = 50,
        weighted: bool = False,
        **options: Unpack[_Options],
    ) -> None: ...

class EKP(Clusterer):
    """Genetic search for the prototypes of least k-prototypes cost.

    Source: Zheng et al. 2010. This is a reconstruction: the publication leaves some steps open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    gamma : float | None, default=None
        The cost of a mismatched category. Default: as for k-prototypes. Values: a number from 0
        to 1e100.
    population : int, default=20
        The number of individuals (sets of prototypes) per generation. Values: a whole number
        from 2 to 10000.
    generations : int, default=50
        The number of generations. Values: a whole number from 0 to 100000.
    """

    n_clusters: int
    gamma: float | None
    population: int
    generations: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        gamma: float | None = None,
        population: int = 20,
        generations: int = 50,
        **options: Unpack[_Options],
    ) -> None: ...

class SBAC(Clusterer):
    """Average linkage on Goodall's similarity, which favours rare shared values.

    Source: Li and Biswas 2002. This is a reconstruction: the publication leaves some steps
    open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters at which the dendrogram is cut. Values: a whole number of at
        least 1.
    """

    n_clusters: int
    def __init__(self, n_clusters: int = 8, **options: Unpack[_Options]) -> None: ...

class KLFCMGM(Clusterer):
    """Fuzzy c-means on a mixture of Gaussians and multinomials.

    Source: Chatzis 2011. This is a reconstruction: the publication leaves some steps open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    lambda_ : float, default=1.0
        The weight of the divergence term; higher values give fuzzier clusters. Values: a number
        from 0.000001 to 1000000.
    starts : int, default=1
        The number of runs from different k-means++ seedings; the run with the lowest objective
        is returned. Values: a whole number from 1 to 10000.
    """

    n_clusters: int
    lambda_: float
    starts: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        lambda_: float = 1.0,
        starts: int = 1,
        **options: Unpack[_Options],
    ) -> None: ...

class IWKM(Clusterer):
    """k-prototypes with distribution centroids and learned attribute weights.

    Source: Ji et al. 2013. This is a reconstruction: the publication leaves some steps open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    beta : float, default=8.0
        The exponent of the attribute weights; values near 1 concentrate the weight on the best-
        fitted attribute. Values: a number from 1.01 to 50.
    starts : int, default=1
        The number of runs from different random rows; the lowest-cost run is returned. Values:
        a whole number from 1 to 10000.
    """

    n_clusters: int
    beta: float
    starts: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        beta: float = 8.0,
        starts: int = 1,
        **options: Unpack[_Options],
    ) -> None: ...

class WFKPrototypes(Clusterer):
    """Fuzzy k-prototypes on distances and weights learned from co-occurrence.

    Source: Ji et al. 2012. This is a reconstruction: the publication leaves some steps open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    alpha : float, default=2.0
        The membership exponent (fuzzifier); values near 1 give harder clusters. Values: a
        number from 1.01 to 20.
    intervals : int, default=4
        The number of equal-width intervals into which a numeric column is discretised to learn
        its weight. Values: a whole number from 2 to 100.
    starts : int, default=1
        The number of runs from different random rows; the lowest-cost run is returned. Values:
        a whole number from 1 to 10000.
    """

    n_clusters: int
    alpha: float
    intervals: int
    starts: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        alpha: float = 2.0,
        intervals: int = 4,
        starts: int = 1,
        **options: Unpack[_Options],
    ) -> None: ...

class SpectralCAT(Clusterer):
    """Turns numbers into categories, then runs k-means on a diffusion map.

    Source: David and Averbuch 2012. This is a reconstruction: the publication leaves some steps
    open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    starts : int, default=10
        The number of k-means runs; the lowest-cost run is returned. Values: a whole number from
        1 to 10000.
    """

    n_clusters: int
    starts: int
    def __init__(
        self, n_clusters: int = 8, *, starts: int = 10, **options: Unpack[_Options]
    ) -> None: ...

class TGCA(Clusterer):
    """Genetic search for the number of clusters and their centres, by the Calinski–Harabasz index.

    Source: He and Tan 2012. This is a reconstruction: the publication leaves some steps open.

    Parameters
    ----------
    max_k : int | None, default=None
        The maximum number of clusters. Default: the square root of the row count, up to 50.
        Values: a whole number of at least 2.
    population : int, default=40
        The number of individuals (sets of centres) per generation. Values: a whole number from
        2 to 10000.
    generations : int, default=50
        The number of generations. Values: a whole number from 0 to 100000.
    """

    max_k: int | None
    population: int
    generations: int
    def __init__(
        self,
        max_k: int | None = None,
        *,
        population: int = 40,
        generations: int = 50,
        **options: Unpack[_Options],
    ) -> None: ...

class OCIL(Clusterer):
    """Moves each row to its most similar cluster, with no weight to tune between types.

    Source: Cheung and Jia 2013. This is a reconstruction: the publication leaves some steps
    open.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    starts : int, default=1
        The number of runs from different random rows; the run with the highest similarity is
        returned. Values: a whole number from 1 to 10000.
    """

    n_clusters: int
    starts: int
    def __init__(
        self, n_clusters: int = 8, *, starts: int = 1, **options: Unpack[_Options]
    ) -> None: ...

class KAMILA(Clusterer):
    """A radial density for the numbers and multinomials for the categories.

    Source: Foss et al. 2016.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    starts : int, default=10
        The number of runs from different k-means++ seedings; the best run is returned. Values:
        a whole number from 1 to 10000.
    """

    n_clusters: int
    starts: int
    def __init__(
        self, n_clusters: int = 8, *, starts: int = 10, **options: Unpack[_Options]
    ) -> None: ...

class FAMDKMeans(Clusterer):
    """k-means on the leading factors of a factor analysis of mixed data.

    Source: Pagès 2004.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    dims : int | None, default=None
        The number of factors. Default: k − 1, the dimension that k centres span. Values: a
        whole number of at least 1.
    starts : int, default=10
        The number of k-means runs; the lowest-cost run is returned. Values: a whole number from
        1 to 10000.
    """

    n_clusters: int
    dims: int | None
    starts: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        dims: int | None = None,
        starts: int = 10,
        **options: Unpack[_Options],
    ) -> None: ...

class Spectral(Clusterer):
    """Normalised cuts of the nearest-neighbour graph, on any distance.

    Source: Shi and Malik 2000.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    neighbours : int, default=10
        The nearest other rows that each row is joined to. Values: a whole number of at least 1.
    starts : int, default=10
        Runs of k-means; the cheapest is kept. Values: a whole number from 1 to 10000.
    """

    n_clusters: int
    neighbours: int
    starts: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        neighbours: int = 10,
        starts: int = 10,
        **options: Unpack[_Options],
    ) -> None: ...

class Agglomerative(Clusterer):
    """Merges the two nearest clusters, by Ward's, single, average or complete linkage.

    Source: Ward 1963; Lance and Williams 1967.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    linkage : Literal["ward", "single", "average", "complete"], default='ward'
        The distance between two clusters.
    """

    n_clusters: int
    linkage: Literal["ward", "single", "average", "complete"]
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        linkage: Literal["ward", "single", "average", "complete"] = "ward",
        **options: Unpack[_Options],
    ) -> None: ...

class Genie(Clusterer):
    """Single linkage that limits the inequality of the cluster sizes.

    Source: Gagolewski, Bartoszuk and Cena 2016.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    gini_threshold : float, default=0.3
        Above this Gini index of the cluster sizes, a smallest cluster is merged. Lower values
        give more equal sizes, and 1 gives single linkage. Values: a number from 0 to 1.
    """

    n_clusters: int
    gini_threshold: float
    def __init__(
        self, n_clusters: int = 8, *, gini_threshold: float = 0.3, **options: Unpack[_Options]
    ) -> None: ...

class DensityPeaks(Clusterer):
    """Centres are dense and far from any denser row; other rows follow their nearest denser row.

    Source: Rodriguez and Laio 2014.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. Values: a whole number of at least 1.
    kernel : Literal["count", "gaussian"], default='gaussian'
        The kernel of the density ρ.
    dc : float | None, default=None
        The cutoff distance. Values: a number above 0.
    dc_percent : float | None, default=None
        Sets `dc` to this percentile of the distances between unequal rows. Default: 2, unless
        `dc` is set. Values: a number above 0 and up to 100.
    halo : bool, default=False
        Whether each cluster's halo is noise: the rows that are less dense than its densest row
        within `dc` of another cluster.
    """

    n_clusters: int
    kernel: Literal["count", "gaussian"]
    dc: float | None
    dc_percent: float | None
    halo: bool
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: Literal["count", "gaussian"] = "gaussian",
        dc: float | None = None,
        dc_percent: float | None = None,
        halo: bool = False,
        **options: Unpack[_Options],
    ) -> None: ...

class OPTICS(Clusterer):
    """The innermost valleys of the reachability plot; the rest is noise.

    Source: Ankerst et al. 1999; Schubert and Gertz 2018.

    Parameters
    ----------
    min_points : int, default=5
        A row's core distance is the radius that contains this many rows, itself included.
        Values: a whole number of at least 2.
    xi : float, default=0.05
        The minimum relative change in reachability at a cluster's boundary. Values: a number
        above 0 and up to 0.99.
    min_cluster_size : int | None, default=None
        The minimum number of rows in a cluster. Default: 5% of the rows, and at least
        `min_points`. Values: a whole number of at least 2.
    max_eps : float | None, default=None
        The maximum distance between neighbours. Default: no limit. Values: a number above 0.
    """

    min_points: int
    xi: float
    min_cluster_size: int | None
    max_eps: float | None
    def __init__(
        self,
        min_points: int = 5,
        *,
        xi: float = 0.05,
        min_cluster_size: int | None = None,
        max_eps: float | None = None,
        **options: Unpack[_Options],
    ) -> None: ...

class GaussianMixture(Clusterer):
    """The most likely component in a mixture of Gaussians with full covariances.

    Source: Dempster, Laird and Rubin 1977.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of components. Values: a whole number of at least 1.
    starts : int, default=5
        The number of runs, each initialised by one run of k-means; the most likely is returned.
        Values: a whole number from 1 to 10000.
    tolerance : float, default=0.001
        A run stops when the mean log-likelihood of a row changes by less than this. Values: a
        number of at least 0.
    max_iterations : int, default=100
        The maximum number of EM iterations in a run. Values: a whole number from 1 to 1000000.
    """

    n_clusters: int
    starts: int
    tolerance: float
    max_iterations: int
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        starts: int = 5,
        tolerance: float = 0.001,
        max_iterations: int = 100,
        **options: Unpack[_Options],
    ) -> None: ...

class MeanShift(Clusterer):
    """A cluster for each mode of a flat-kernel density estimate.

    Source: Fukunaga and Hostetler 1975; Comaniciu and Meer 2002.

    Parameters
    ----------
    bandwidth : float | None, default=None
        The Euclidean radius of the kernel. Values: a number above 0.
    bandwidth_percent : float | None, default=None
        Sets `bandwidth` to the mean, over the rows, of the radius that contains this percentage
        of the rows. Default: 30, unless `bandwidth` is set. Values: a number above 0 and up to
        100.
    max_iterations : int, default=300
        The maximum number of shifts of each row. Values: a whole number from 1 to 1000000.
    """

    bandwidth: float | None
    bandwidth_percent: float | None
    max_iterations: int
    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        bandwidth_percent: float | None = None,
        max_iterations: int = 300,
        **options: Unpack[_Options],
    ) -> None: ...

class AffinityPropagation(Clusterer):
    """Selects exemplar rows, and so k, by passing messages between all pairs.

    Source: Frey and Dueck 2007.

    Parameters
    ----------
    preference : float | None, default=None
        The similarity of a row to itself, as a negative squared distance. Lower values give
        fewer clusters. Default: the median similarity of the distinct rows. Values: a number of
        at most 0.
    damping : float, default=0.9
        The weight of a message's previous value in each update. Higher values prevent
        oscillation. Values: a number from 0.5 to 0.999.
    max_iterations : int, default=1000
        The maximum number of iterations. Values: a whole number from 1 to 1000000.
    convergence_iterations : int, default=100
        Iteration stops when the exemplars are the same in this many consecutive iterations.
        Values: a whole number from 1 to 1000000.
    """

    preference: float | None
    damping: float
    max_iterations: int
    convergence_iterations: int
    def __init__(
        self,
        preference: float | None = None,
        *,
        damping: float = 0.9,
        max_iterations: int = 1000,
        convergence_iterations: int = 100,
        **options: Unpack[_Options],
    ) -> None: ...
