"""scikit-learn's methods as a careful user runs them: imputed, scaled, one-hot encoded and stopped early."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC


def estimator(command: str, classes: bool, seed: int) -> BaseEstimator:
    if classes:
        return {
            "logreg": LogisticRegression(max_iter=1000),
            "svm": LinearSVC(),
            "bayes": GaussianNB(),
            "knn": KNeighborsClassifier(),
            "mlp": MLPClassifier(early_stopping=True, random_state=seed),
        }[command]
    network = MLPRegressor(early_stopping=True, random_state=seed)
    return {
        "linreg": LinearRegression(),
        "knn": KNeighborsRegressor(),
        "mlp": TransformedTargetRegressor(network, transformer=StandardScaler()),
    }[command]


def predict(
    command: str, classes: bool, train: pd.DataFrame, test: pd.DataFrame, label: str, seed: int
) -> NDArray[np.float64]:
    """A value for each test row, or a score for each class in order."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    features = ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=categories
    )
    labels = pd.factorize(train[label], sort=True)[0] if classes else train[label]
    model = make_pipeline(features, estimator(command, classes, seed)).fit(train.drop(columns=label), labels)
    rows = test.drop(columns=label)
    if not classes:
        return np.asarray(model.predict(rows))
    if command != "svm":
        return np.asarray(model.predict_proba(rows))
    scores = np.asarray(model.decision_function(rows))
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores])
