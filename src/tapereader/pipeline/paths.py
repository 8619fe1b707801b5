"""Where a study keeps its files, from its own folder."""

from pathlib import Path

from tapereader.params.study import RunParams
from tapereader.records import places

STORE = places.STORE
FINGERPRINTS = Path("data/fingerprints")
ALL_INPUTS = FINGERPRINTS / "all.json"
RAW = Path("data/raw")
CLEAN = Path("data/clean")
FEATURES = Path("data/features")
FOLDS = Path("data/folds")
TRAIN = Path("data/train")
MANIFESTS = Path("data/manifests")
MODELS = Path("models")
DECISIONS = Path("data/decisions")
RESULTS = Path("data/results")
REPORTS = Path("reports")
SIGNALS = Path("data/signals.json")
SIGNALS_CSV = REPORTS / "signals.csv"
METRICS = REPORTS / "metrics.json"
PLOTS = REPORTS / "plots"
PLOT_TEMPLATE = Path(".dvc/plots/wealth_plot.json")


def fingerprint(stage: str, item: str = "") -> Path:
    return FINGERPRINTS / (f"{stage}/{item}.json" if item else f"{stage}.json")


def raw(market: str) -> Path:
    return RAW / f"{market}.parquet"


def clean(market: str) -> Path:
    return CLEAN / f"{market}.parquet"


def findings(market: str) -> Path:
    return CLEAN / f"{market}.json"


def inputs(market: str) -> Path:
    return CLEAN / f"{market}.npz"


def channels(market: str) -> Path:
    return FEATURES / f"{market}.npy"


def folds(market: str) -> Path:
    return FOLDS / f"{market}.json"


def training_set(market: str) -> Path:
    return TRAIN / f"{market}.npz"


def manifest(market: str) -> Path:
    return MANIFESTS / f"{market}.json"


def models(market: str) -> Path:
    return MODELS / market


def model(run: RunParams) -> Path:
    return models(run.market) / f"{run.agent}.npz"


def decisions(market: str) -> Path:
    return DECISIONS / market


def results(market: str) -> Path:
    return RESULTS / market


def forward_log(market: str) -> Path:
    return places.FORWARD / market


def trials(market: str) -> Path:
    return places.TUNING / market


def spans(settings: str) -> Path:
    return Path("data/spans", f"{settings}.json")
