import pytest

from tapereader.agents.suitability import refuse_unsuited
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.params.agents import choose_settings
from tests.markets import market_of, panel_of, planted_closes


@pytest.mark.parametrize(
    ("seeds", "folds", "fits"), [(10, 1, True), (1000, 1, False), (10, 12, False)]
)
def test_the_memory_limit_counts_every_seed_and_fold(seeds, folds, fits):
    market = market_of(panel_of(planted_closes(300)), "120", split={"folds": folds})
    agent = choose_settings({"algorithm": "dqn", "seeds": seeds, "hidden": [4096, 4096]})
    if fits:
        refuse_unsuited(agent, TrainingSet.of(market))
    else:
        with pytest.raises(TapereaderError, match="fewer seeds"):
            refuse_unsuited(agent, TrainingSet.of(market))
