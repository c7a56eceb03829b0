"""Cross-validated log loss and fitting time of NetworkClassifier, logistic regression and histogram boosting.

    python benchmarks/classify.py [FOLDER] [--tables NAME ...] [--seed N]

FOLDER holds CSV files whose last column is the class, with "?" for a gap. Without it, scikit-learn's tables are used.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from pgmpy_hybrid import NetworkClassifier

NUMBERS, TEXT = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
BUNDLED = ["iris", "wine", "breast_cancer", "digits"]
LEAST_CHANCE = 1e-3  # so that one confident mistake does not decide a table


def logistic(X):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer((numbers, NUMBERS), (OneHotEncoder(handle_unknown="ignore"), TEXT))
    return make_pipeline(columns, LogisticRegression(max_iter=2000))


def boosting(X):
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250)
    columns = make_column_transformer((codes, TEXT), ("passthrough", NUMBERS(X.dropna(axis=1, how="all"))))
    text = list(range(len(TEXT(X)))) or None
    trees = HistGradientBoostingClassifier(categorical_features=text, early_stopping=True, random_state=0)
    return make_pipeline(columns, trees)


MODELS = {"network": lambda X: NetworkClassifier(), "logistic": logistic, "boosting": boosting}


def tables(folder, names):
    if folder is None:
        for name in names or BUNDLED:
            yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        return
    for path in sorted(folder.glob("*.csv*")):
        if (name := path.name.split(".")[0]) in (names or [name]):
            frame = pd.read_csv(path, na_values="?")
            yield name, frame.iloc[:, :-1], frame.iloc[:, -1]


def cross_validated(make, X, y, seed):
    losses, seconds = [], []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        began = time.perf_counter()
        model = make(X).fit(X.iloc[train], y.iloc[train])
        seconds.append(time.perf_counter() - began)
        right = y.iloc[test].to_numpy()[:, None] == model.classes_
        losses += list(-np.log((model.predict_proba(X.iloc[test]) * right).sum(axis=1).clip(min=LEAST_CHANCE)))
    return {"loss": np.mean(losses), "seconds": np.median(seconds)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    results = {}
    for name, X, y in tables(arguments.folder, arguments.tables):
        figures = {model: cross_validated(make, X, y, arguments.seed) for model, make in MODELS.items()}
        results[name] = pd.DataFrame(figures).stack()
    if not results:
        parser.error("no such tables")
    table = pd.DataFrame(results).T
    print(table.round(4).to_string())
    shares = np.exp(np.log(table["loss"].rdiv(table["loss", "network"], axis=0)).mean())
    print("Our log loss as a share of each one's, in the geometric mean:", shares.round(2).to_dict())


if __name__ == "__main__":
    main()
