"""Sort a scan's patterns with scikit-learn: randomised PCA of their square roots, then k-means, told how many classes there are.

cluster_by_sklearn.py FILE.npy OUT.npy CLASSES
"""

import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

COMPONENTS = 64


def main() -> None:
    path, out, classes = sys.argv[1:]
    scan = np.load(path, mmap_mode="r")
    frames = np.sqrt(scan.reshape(scan.shape[0] * scan.shape[1], -1), dtype=np.float32)
    scores = PCA(COMPONENTS, svd_solver="randomized", copy=False, random_state=0).fit_transform(frames)
    np.save(out, KMeans(int(classes), n_init=1, random_state=0).fit_predict(scores).astype(np.int32))


if __name__ == "__main__":
    main()
