"""Every trial of one agent on one market, as JSON: to resume from, and to count as tried."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic_core import to_jsonable_python

from tapereader.agents.training_set import TrainingSet
from tapereader.evaluation.assess import Search
from tapereader.evaluation.metrics import rounded
from tapereader.market.market import Market
from tapereader.params.agents import AgentParams, choose_settings
from tapereader.storage import read_json, write_json, write_text
from tapereader.tuning.overfitting import overfitting_probability
from tapereader.tuning.search import Trial
from tapereader.tuning.space import search_space
from tapereader.tuning.trial import Score, rehearsal


def search_key(market: Market, start: AgentParams, seed: int, code: str) -> str:
    """Names all that decides a search's trials. The test period is no part of it."""
    market = rehearsal(market)
    prices = TrainingSet.of(market, len(market.panel))
    rules = market.rules.model_copy(update={"benchmark": None})
    settings = [one.model_dump() for one in (start, rules, market.features)]
    outline = [*settings, search_space(start), market.folds[0].to_json()["bounds"], seed, code]
    digest = hashlib.sha256(json.dumps(outline, default=to_jsonable_python).encode())
    for values in (prices.channels, *prices.tape):
        if values is not None:
            # Rounded, so that the same prices in other units are the same search.
            digest.update((np.nan_to_num(values + 0.0).round(7) + 0.0).tobytes())
    return digest.hexdigest()[:12]


@dataclass(frozen=True)
class Logbook:
    folder: Path
    """The market's."""
    agent: str

    @property
    def summary(self) -> Path:
        """What the evaluate stage reads."""
        return self.folder / f"{self.agent}.json"

    @property
    def searches(self) -> Path:
        return self.folder / self.agent

    def load(self, key: str) -> list[Trial]:
        path = self.searches / f"{key}.json"
        return [
            Trial(choose_settings(saved.pop("settings")), Score(**saved))
            for saved in (read_json(path) if path.is_file() else [])
        ]

    def save(self, key: str, trials: list[Trial]) -> Search:
        """Keep a search. The summary counts the trials of all, and gives this one's overfitting."""
        lines = (
            json.dumps({**score._asdict(), "settings": settings.model_dump(mode="json")})
            for settings, score in trials
        )
        write_text(self.searches / f"{key}.json", "[\n" + ",\n".join(lines) + "\n]\n")
        files = sorted(self.searches.glob("[!.]*.json"))
        sharpes = [saved["sharpe"] for path in files for saved in read_json(path)]
        chance = overfitting_probability(np.array([s.blocks for _, s in trials if s.blocks]))
        summary = Search(
            validation_sharpes=[sharpe for sharpe in sharpes if sharpe is not None],
            overfitting_probability=None if chance is None else rounded(chance),
        )
        write_json(self.summary, summary.model_dump())
        return summary

    def copy_to(self, agent: str) -> None:
        """Records only grow. A search that two agents hold is counted once."""
        other = Logbook(self.folder, agent)
        shutil.copytree(self.searches, other.searches)
        shutil.copyfile(self.summary, other.summary)
