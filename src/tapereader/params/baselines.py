"""Every baseline, in the order of the report. One is imported only when it is used."""

from typing import Annotated

from pydantic import AfterValidator

from tapereader.errors import TapereaderError, suggest
from tapereader.plugins.references import is_reference

BASELINES = {
    "cash": "tapereader.baselines.simple:cash",
    "buy_and_hold": "tapereader.baselines.simple:buy_and_hold",
    "ucrp": "tapereader.baselines.simple:ucrp",
    "follow_winner": "tapereader.baselines.simple:follow_winner",
    "follow_loser": "tapereader.baselines.simple:follow_loser",
    "equal_risk": "tapereader.baselines.classic:equal_risk",
    "tsmom": "tapereader.baselines.classic:tsmom",
    "carry": "tapereader.baselines.classic:carry",
    "blend": "tapereader.baselines.classic:blend",
    "momentum": "tapereader.baselines.momentum:momentum",
    "ridge": "tapereader.baselines.ridge:ridge",
    "boosted": "tapereader.baselines.boosted:boosted",
    "eg": "tapereader.baselines.online:eg",
    "pamr": "tapereader.baselines.online:pamr",
    "olmar": "tapereader.baselines.online:olmar",
    "min_variance": "tapereader.baselines.min_variance:min_variance",
    "best_asset": "tapereader.baselines.hindsight:best_asset",
    "bcrp": "tapereader.baselines.hindsight:bcrp",
}
RESERVED = BASELINES.keys() - {"equal_risk", "tsmom", "carry", "blend", "boosted"}
"""Names that no agent may have. An agent with one of the others takes that baseline's place."""


def _built_in(name: str) -> str:
    if is_reference(name):
        raise TapereaderError(f'a rule of your own goes under `agents`, as {{rule: "{name}"}}.')
    if name not in BASELINES:
        raise TapereaderError(f"'{name}' is not known. {suggest(name, BASELINES)}")
    return name


BaselineName = Annotated[str, AfterValidator(_built_in)]
