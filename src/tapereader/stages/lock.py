"""What `dvc.lock` says of the results on disk."""

from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from tapereader.errors import TapereaderError
from tapereader.params.markets import MarketParams
from tapereader.params.study import PARAMS_FILE

LOCK = Path("dvc.lock")


def scored_markets() -> dict[str, MarketParams]:
    """The settings that each market had when it was last evaluated."""
    try:
        stages = YAML(typ="safe", pure=True).load(LOCK)["stages"]
    except (FileNotFoundError, YAMLError, TypeError):
        raise TapereaderError(f"{LOCK} records no results. Run `dvc repro`.") from None
    return {
        key.removeprefix("markets."): MarketParams.parse(settings)
        for name, stage in stages.items()
        if name.startswith("evaluate@")
        for key, settings in stage["params"][PARAMS_FILE.name].items()
    }
