"""Where a study keeps its files, from its own folder. `dvc.yaml` names the same places."""

from pathlib import Path

from tapereader.params.study import RunParams

STORE = Path("data/store")
FINGERPRINTS = Path("data/fingerprints")
RAW = Path("data/raw")
CLEAN = Path("data/clean")
FEATURES = Path("data/features")
FOLDS = Path("data/folds")
TRAIN = Path("data/train")
MODELS = Path("models")
DECISIONS = Path("data/decisions")
RESULTS = Path("data/results")
REPORTS = Path("reports")
TUNING = Path("tuning")
SIGNALS = Path("data/signals.json")
OUTPUTS = (
    *(FINGERPRINTS, RAW, CLEAN, FEATURES, FOLDS, TRAIN),
    *(MODELS, DECISIONS, RESULTS, SIGNALS, REPORTS),
)
"""Where `dvc repro` may delete or replace what it finds, so no file of the user's is safe."""


def raw(market: str) -> Path:
    return RAW / f"{market}.parquet"


def clean(market: str) -> Path:
    return CLEAN / f"{market}.parquet"


def findings(market: str) -> Path:
    return CLEAN / f"{market}.json"


def channels(market: str) -> Path:
    return FEATURES / f"{market}.npy"


def folds(market: str) -> Path:
    return FOLDS / f"{market}.json"


def training_set(market: str) -> Path:
    return TRAIN / f"{market}.npz"


def models(market: str) -> Path:
    return MODELS / market


def model(run: RunParams) -> Path:
    return models(run.market) / f"{run.agent}.npz"


def decisions(market: str) -> Path:
    return DECISIONS / market


def results(market: str) -> Path:
    return RESULTS / market


def forward_log(market: str) -> Path:
    """No stage's output, so that DVC never deletes it or checks out an older one."""
    return Path("forward", market)


def trials(market: str) -> Path:
    return TUNING / market
