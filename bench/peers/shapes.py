"""scikit-learn in float32 with its own default starts and stopping, on points whose last column, y, is their class.

python -m bench.peers.shapes kmeans|gmm|diagonal|logreg FILE K
"""

import json
import sys

from bench.peers.yardstick import Clock, Result, read_labelled, scored_centres

# isort: split
# The yardstick must come first, to free OpenBLAS from the environment.
import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture


def fit(job: str, path: str, k: int) -> Result:
    clock = Clock()
    x, y = read_labelled(path, float32=True)
    clock.loaded()
    if job == "kmeans":
        model = KMeans(k, random_state=1, copy_x=False).fit(x)
        return clock.stop() | {"cost": scored_centres(x, model.cluster_centers_, model.n_iter_)["inertia"]}
    if job == "logreg":
        # The yardstick's tolerance: the default one leaves probabilities out by far more than 1e-4.
        model = LogisticRegression(tol=1e-6, max_iter=1000).fit(x, y)
        times = clock.stop()
        chances = model.predict_proba(x)[np.arange(len(y)), y.astype(int)].astype(np.float64)
        return times | {"cost": float(-np.log(chances).sum() + (model.coef_**2).sum() / 2)}
    model = GaussianMixture(k, covariance_type="diag" if job == "diagonal" else "full", random_state=1).fit(x)
    return clock.stop() | {"cost": -float(model.score(x))}


if __name__ == "__main__":
    print(json.dumps(fit(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
