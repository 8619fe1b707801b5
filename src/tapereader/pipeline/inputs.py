"""Everything that decides a stage's result: its code, its settings and the files that it reads."""

import hashlib
import json
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError, suggest
from tapereader.params.markets import Rules, SplitParams
from tapereader.params.sources import SourceParams
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.code import code_hash
from tapereader.prices.sources import local_files
from tapereader.signals.log import entry_files

STAGES = ("ingest", "validate", "features", "split", "train", "evaluate", "signals", "report")
EVALUATES_WITH = ("arch", "gymnasium", "scikit-learn", "skfolio", "tensorflow")


@dataclass(frozen=True)
class Inputs:
    name: str
    """Of the fingerprint file."""
    code: str
    settings: Any
    upstream: list[Path] = field(default_factory=list)
    """Earlier stages' outputs, which DVC hashes."""
    outside: list[Path] = field(default_factory=list)
    """Files that DVC does not know of."""

    @property
    def path(self) -> Path:
        return paths.FINGERPRINTS / f"{self.name}.json"

    def fingerprint(self) -> dict[str, str]:
        files = hashlib.sha256()
        for path in self.outside:
            with path.open("rb") as file:
                files.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        settings = json.dumps(self.settings, default=lambda model: model.model_dump())
        return {
            "code": self.code,
            "settings": hashlib.sha256(settings.encode()).hexdigest(),
            "files": files.hexdigest(),
        }


def encoded(fingerprint: dict[str, str]) -> bytes:
    return json.dumps(fingerprint).encode()


def summary(fingerprints: dict[str, dict[str, str]]) -> bytes:
    """Of all that decides the next positions. The forward log and the report do not."""
    deciding = {name: own for name, own in fingerprints.items() if name != "report"}
    deciding["signals"] = deciding["signals"] | {"files": ""}
    digest = hashlib.sha256(json.dumps(deciding, sort_keys=True).encode())
    return encoded({"all": digest.hexdigest()})


def items_of(stage: str, params: Params) -> list[str]:
    """What a `foreach` stage runs for, or one empty name."""
    if stage == "train":
        return list(params.runs)
    return list(params.markets) if stage in ("ingest", "evaluate") else [""]


def inputs_of(stage: str, item: str, params: Params) -> Inputs:
    if item not in items_of(stage, params):
        raise TapereaderError(f"{stage} has no '{item}'. {suggest(item, items_of(stage, params))}")
    script, markets = [f"pipeline.{stage}"], params.markets
    match stage:
        case "ingest":
            market = markets[item]
            files = local_files(market, paths.STORE) if market.has_prices else []
            settings = [market.part(SourceParams), market.features.extra]
            settings += map(version, market.provider.packages)
            return Inputs(f"ingest/{item}", code_hash(script, ["prices"]), settings, outside=files)
        case "validate":
            settings = [
                [name, market.part(SourceParams), market.price_limit, market.features]
                for name, market in markets.items()
            ]
            return Inputs(stage, code_hash(script), settings, [paths.RAW])
        case "features":
            settings = [[name, market.features] for name, market in markets.items()]
            return Inputs(stage, code_hash(script), settings, [paths.CLEAN])
        case "split":
            settings = [
                [name, market.features, market.part(Rules), market.part(SplitParams)]
                + [params.learners[run.agent].algorithm for run in params.runs_on(name).values()]
                for name, market in markets.items()
            ]
            settings.append([version("scikit-learn")])
            return Inputs(stage, code_hash(script), settings, [paths.CLEAN, paths.FEATURES])
        case "train":
            run = params.runs[item]
            agent = params.learners[run.agent]
            code = code_hash([*script, f"agents.{agent.algorithm}"])
            settings = [agent, version("tensorflow")]
            return Inputs(f"train/{run.agent}", code, settings, [paths.training_set(run.market)])
        case "evaluate":
            settings = [markets[item], [run.agent for run in params.runs_on(item).values()]]
            settings += map(version, EVALUATES_WITH)
            places = paths.clean, paths.findings, paths.channels, paths.folds, paths.models
            upstream = [place(item) for place in places]
            trials = sorted(paths.trials(item).rglob("[!.]*.json"))
            code = code_hash(script, ["baselines"])
            return Inputs(f"evaluate/{item}", code, settings, upstream, trials)
        case "signals":
            log = [file for name in markets for file in entry_files(paths.forward_log(name))]
            code = code_hash(script, ["baselines"])
            return Inputs(stage, code, markets, [paths.CLEAN, paths.RESULTS], log)
        case "report":
            settings = [markets, params.agents, params.runs]
            upstream = [paths.RESULTS, paths.SIGNALS]
            return Inputs(stage, code_hash(script, ["report"]), settings, upstream)
    raise TapereaderError(f"There is no stage '{stage}'. {suggest(stage, STAGES)}")
