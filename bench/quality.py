"""Scores each supervised command, given only its label, beside scikit-learn's same method in a careful pipeline.

Quarry passes if it predicts every test row, and is within 0.01 of the peer's AUC or 3% of its RMSE.
Both are scored here, from their predictions. A network's score is the mean over three seeds.
"""

import fnmatch
import io
import json
import subprocess
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from bench.peers.pipelines import predict
from bench.process import common_parser

RAW = Path(__file__).parents[2] / "shared" / "data" / "raw"
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    name: str
    label: str
    classes: bool
    # Quarry is told of ignored columns. Only the peer is told of ids and dates.
    ignored: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    header: bool = True
    # A table without a source is among the raw tables.
    source: Callable[[], pd.DataFrame] | None = None

    def files(self, folder: Path) -> list[Path]:
        """The training file and the test file, which has every fourth row."""
        paths = [(folder if self.source else RAW) / f"{self.name}.{part}.csv" for part in ("train", "test")]
        if self.source and not paths[1].exists():
            rows = self.source()
            tested = np.arange(len(rows)) % 4 == 3
            rows[~tested].to_csv(paths[0], index=False)
            rows[tested].to_csv(paths[1], index=False)
        return paths

    def read(self, path: Path) -> pd.DataFrame:
        header = 0 if self.header else None
        rows = pd.read_csv(path, header=header, na_values="?", skipinitialspace=True, parse_dates=list(self.dates))
        if not self.header:
            rows.columns = [str(i + 1) for i in range(rows.shape[1])]
        for date in self.dates:
            rows[date] = rows[date].astype("int64")
        return rows.drop(columns=[*self.ignored, *self.ids]).dropna(subset=[self.label])


def shipped(package: str, file: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        sys.exit(f"the package {package} is not installed")
    return Path(spec.origin).parent / file


def statsmodels(name: str, separator: str = ",") -> pd.DataFrame:
    rows = pd.read_csv(shipped("statsmodels", f"datasets/{name}/{name}.csv"), sep=separator)
    return rows.rename(columns=lambda column: column.strip("'"))


def fair() -> pd.DataFrame:
    rows = statsmodels("fair")
    return rows.assign(affairs=np.where(rows["affairs"] > 0, "some", "none"))


def cars() -> pd.DataFrame:
    return pd.read_json(shipped("vega_datasets", "_data/cars.json"))


def weather() -> pd.DataFrame:
    return pd.read_csv(shipped("vega_datasets", "_data/seattle-weather.csv"))


TABLES = [
    Table("adult", "15", classes=True, header=False),
    Table("telco", "Churn", classes=True, ids=("customerID",)),
    Table("mammography", "7", classes=True, header=False),
    Table("titanic", "survived", classes=True, ignored=("alive",)),
    Table("ames", "SalePrice", classes=False, ids=("Order", "PID")),
    Table("diamonds", "price", classes=False),
    # No default was chosen on these.
    Table("anes96", "vote", classes=True, source=lambda: statsmodels("anes96", "\t")),
    Table("fair", "affairs", classes=True, source=fair),
    Table("randhie", "mdvis", classes=False, source=lambda: statsmodels("randhie")),
    Table("cars", "Miles_per_Gallon", classes=False, ids=("Name",), dates=("Year",), source=cars),
    Table("weather", "weather", classes=True, dates=("date",), source=weather),
]


def score(table: Table, truth: pd.Series, answers: Floats) -> float:
    """The RMSE, or the mean AUC of each class against the rest. Answers have a column for each class, in order."""
    if not table.classes:
        return float(np.sqrt(np.mean((truth.to_numpy() - answers) ** 2)))
    return float(np.mean([roc_auc_score(truth == c, answers[:, i]) for i, c in enumerate(sorted(truth.unique()))]))


def ours(quarry: str, table: Table, command: str, seed: int, files: list[Path], folder: Path) -> float:
    def run(*arguments: str | Path) -> str:
        return subprocess.run([quarry, *arguments], capture_output=True, text=True, check=True).stdout

    model = folder / "quality.model"
    ignored = ["--ignore", ",".join(table.ignored)] if table.ignored else []
    # linreg asks for this flag when over a tenth of the rows are incomplete.
    fill = ["--missing", "fill"] if (table.name, command) == ("ames", "linreg") else []
    run(command, files[0], "--label", table.label, *ignored, *fill, "--seed", str(seed), "--model", model)
    rows = pd.read_csv(io.StringIO(run("predict", files[1], "--model", model, "-o", "-", "--output-format", "csv")))
    truth = table.read(files[1])[table.label]
    columns = [f"p_{c}" for c in sorted(truth.unique())] if table.classes else "prediction"
    if rows["prediction"].isna().any():
        return float("nan")
    return score(table, truth, rows.loc[truth.index, columns].to_numpy())


def theirs(table: Table, command: str, seed: int, files: list[Path], folder: Path) -> float:
    kept = folder / f"{table.name}.{command}.{seed}.json"
    if not kept.exists():
        train, test = (table.read(path) for path in files)
        answers = predict(command, table.classes, train, test, table.label, seed)
        kept.write_text(json.dumps(score(table, test[table.label], answers)))
    return float(json.loads(kept.read_text()))


def main() -> None:
    options = common_parser("bench/run quality", __doc__, seed=1).parse_args()
    warnings.simplefilter("ignore")
    folder = options.data / "quality"
    folder.mkdir(parents=True, exist_ok=True)
    print("| Table | Command | Measure | Quarry | scikit-learn | Passes |\n|---|---|---|--:|--:|---|")
    failures = 0
    for table in TABLES:
        for command in ("logreg", "svm", "bayes", "knn", "mlp") if table.classes else ("linreg", "knn", "mlp"):
            if not any(fnmatch.fnmatch(f"{table.name}-{command}", name) for name in options.names):
                continue
            files, seeds = table.files(folder), range(options.seed, options.seed + (3 if command == "mlp" else 1))
            peer = float(np.mean([theirs(table, command, seed, files, folder) for seed in seeds]))
            try:
                own = float(np.mean([ours(options.quarry, table, command, seed, files, folder) for seed in seeds]))
            except subprocess.CalledProcessError as error:
                print(error.stderr, file=sys.stderr)
                own = float("nan")
            passes = own >= peer - 0.01 if table.classes else own <= 1.03 * peer
            failures += not passes
            measure, shown = ("AUC", ".4f") if table.classes else ("RMSE", ".5g")
            cells = [
                table.name,
                f"`{command}`",
                measure,
                f"{own:{shown}}",
                f"{peer:{shown}}",
                "yes" if passes else "no",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
