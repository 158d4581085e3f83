import numpy as np

import tailwise as tw
from benchmarks.harness import Race, case, real_data
from tests.simulate import curved

RNG = np.random.default_rng


def builders(rows, k, only):
    """For each peer, a function that builds its index and returns its search."""
    import faiss
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    def pykdtree():
        tree = KDTree(rows)
        return lambda queries: tree.query(queries, k)[0]

    def scipy():
        tree = cKDTree(rows)
        return lambda queries: tree.query(queries, k, workers=-1 if len(queries) > 1 else 1)[0]

    def sklearn():
        model = NearestNeighbors(n_neighbors=k, n_jobs=-1).fit(rows)
        return lambda queries: model.kneighbors(queries)[0]

    def flat():
        index = faiss.IndexFlatL2(rows.shape[1])
        index.add(rows.astype("f4"))
        return lambda queries: np.sqrt(index.search(queries.astype("f4"), k)[0].clip(0))

    peers = {"pykdtree": pykdtree, "cKDTree": scipy, "scikit-learn": sklearn, "faiss": flat}
    return {name: build for name, build in peers.items() if name not in only}


def close(ours, theirs):
    """Loose enough for faiss, which works in float32."""
    return np.allclose(ours, theirs[:, -ours.shape[1] :], rtol=1e-3, atol=5e-3 * ours.mean())


def race(rows, queries=None, k=10, skip=()):
    """`skip` names peers that take minutes here, or refuse so many columns."""
    asked = rows if queries is None else queries
    peers = builders(rows, k + (queries is None), skip)
    runs = {name: lambda build=build: build()(asked) for name, build in peers.items()}
    return Race(lambda: tw.kneighbors(rows, queries, k)[0], runs, close)


def gaussian(count, width, seed=0):
    return RNG(seed).standard_normal((count, width))


def adbench(name):
    return np.ascontiguousarray(np.load(real_data(f"adbench/{name}.npz"))["X"], float)


TREES = ("pykdtree", "cKDTree")
RACES = {
    "Gaussian 300,000 × 3": lambda: race(gaussian(300_000, 3), skip=["faiss"]),
    "Gaussian 50,000 × 8": lambda: race(gaussian(50_000, 8)),
    "Gaussian 30,000 × 32": lambda: race(gaussian(30_000, 32), skip=TREES),
    "curved 40,000 × 32": lambda: race(curved(RNG(0), 40_000, 32)),
    "curved 20,000 × 256": lambda: race(curved(RNG(0), 20_000, 256), skip=["pykdtree"]),
    "Gaussian 15,000 × 384": lambda: race(gaussian(15_000, 384), skip=TREES),
    "100,000 × 5, 50,000 other queries": lambda: race(
        gaussian(100_000, 5), gaussian(50_000, 5, 1), skip=["faiss"]
    ),
    "50,000 × 6, k=100": lambda: race(gaussian(50_000, 6), k=100),
    "200,000 × 8, one query": lambda: race(gaussian(200_000, 8), gaussian(1, 8, 1)),
    "cover": lambda: race(adbench("10_cover"), skip=["faiss"]),
    "celeba": lambda: race(adbench("8_celeba"), skip=["cKDTree"]),
}
for name, prepare in RACES.items():
    case(f"kneighbors, {name}")(prepare)


def row_by_row(rows, queries):
    index = tw.NeighborIndex(rows)

    def each(search):
        return lambda: np.vstack([search(row[None]) for row in queries])

    peers = {name: each(build()) for name, build in builders(rows, 10, ()).items()}
    return Race(each(lambda row: index.nearest(row, 10)[0]), peers, close)


for width in (3, 8, 32):
    case(f"NeighborIndex, 50,000 × {width}, 200 rows one at a time")(
        lambda width=width: row_by_row(gaussian(50_000, width), gaussian(200, width, 1))
    )
