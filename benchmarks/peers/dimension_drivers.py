"""TWO-NN by DADApy and by searches for neighbours, and Hidalgo by its authors' C and by sktime."""

import ctypes
import json
import os
import sys
import time

import numpy as np


def dadapy(points):
    from dadapy import IdEstimation

    began, data = time.process_time(), IdEstimation(points, maxk=2, n_jobs=1)
    data.compute_distances(maxk=2, n_jobs=1)
    return began, float(data.compute_id_2NN(algorithm="ml", mu_fraction=1)[0])


def _from_distances(first, second):
    return float(1 / np.log(second / first).mean())


def pykdtree(points):
    from pykdtree.kdtree import KDTree

    began = time.process_time()
    return began, _from_distances(*KDTree(points, leafsize=64).query(points, 3)[0].T[1:])


def faiss(points):
    """All pairs, in single precision and unchecked."""
    from faiss import knn

    began, singles = time.process_time(), (points - points.mean(axis=0)).astype(np.float32)
    return began, _from_distances(*np.sqrt(knn(singles, singles, 3)[0].T[1:]))


def authors(points, sweeps):
    """The extension `_gibbs`, called as its own wrapper calls it, but keeping every sweep after the first tenth."""
    import _gibbs
    from scipy.spatial import KDTree

    distances, nearest = KDTree(points).query(points, 4)
    targets, rows, ones = nearest[:, 1:].ravel(), len(points), np.ones(2)
    counts = np.bincount(targets, minlength=rows)
    links = [each.astype(float) for each in (targets, np.argsort(targets) // 3, counts, counts.cumsum() - counts)]
    kept, output = np.zeros((sweeps - sweeps // 10, rows + 6)), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # it prints its progress
    began, ratios = time.process_time(), distances[:, 2] / distances[:, 1]
    _gibbs.GibbsSampling(sweeps, 2, 0, 1, 0, 3, 0.8, 1, 0.1, 1, ratios, *links, ones, ones, ones, ones, kept.ravel())
    ctypes.CDLL(None).fflush(None)
    os.dup2(output, 1)
    return began, np.sort(kept[:, :2], axis=1).tolist()


def sktime(points, sweeps):
    from sktime.transformations.hidalgo import Hidalgo

    def fit(count):
        Hidalgo(K=2, n_iter=count, burn_in=0.0, sampling_rate=1).fit(points)

    fit(2)
    began = time.process_time()
    fit(sweeps)
    return began, None


if __name__ == "__main__":
    name, path, *sweeps = sys.argv[1:]
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 1:
        began, found = globals()[name](np.load(path), *map(int, sweeps))
        seconds.append(time.process_time() - began)
    print(json.dumps({"seconds": min(seconds), "found": found}))
