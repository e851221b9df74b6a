"""scikit-learn's linear classifiers on the tf-idf of lines of `label<TAB>text`.

python -m bench.peers.tfidf logreg|svm FILE
"""

import json
import sys

from bench.peers.yardstick import Clock, Result

# isort: split
# The yardstick must come first, to free OpenBLAS from the environment.
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC


def fit(job: str, path: str) -> Result:
    clock = Clock()
    labels, documents = pl.read_csv(path, separator="\t", has_header=False).get_columns()
    x = TfidfVectorizer(token_pattern=r"\w+").fit_transform(documents.to_list())
    clock.loaded()
    model = (LinearSVC() if job == "svm" else LogisticRegression(tol=1e-6, max_iter=1000)).fit(x, labels.to_numpy())
    times = clock.stop()
    right = labels.to_numpy()[:, None] == model.classes_
    if job == "svm":
        loss = (np.maximum(0, 1 - np.where(right, 1, -1) * model.decision_function(x)) ** 2).sum()
    else:
        loss = -model.predict_log_proba(x)[right].sum()
    return times | {"cost": float(loss + (model.coef_**2).sum() / 2)}


if __name__ == "__main__":
    print(json.dumps(fit(*sys.argv[1:3])))
