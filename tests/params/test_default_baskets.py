from pathlib import Path

import numpy as np
from skfolio.datasets import load_sp500_dataset

from tapereader.params.study import load_params


def test_the_baskets_were_picked_on_the_training_years_alone():
    markets = load_params(Path(__file__).parents[2] / "params.yaml").markets
    returns = np.log(load_sp500_dataset().loc["2009-01-02":"2017-12-31"]).diff()
    assert set(markets["bull"].symbols) == set(returns.sum().nlargest(5).index)
    assert set(markets["low_volatility"].symbols) == set(returns.std().nsmallest(5).index)
    assert set(markets["high_volatility"].symbols) == set(returns.std().nlargest(5).index)
