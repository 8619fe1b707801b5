"""What every baseline must do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tapereader.baselines import benchmark
from tapereader.baselines.definition import baseline
from tapereader.baselines.registry import decide, has_hindsight, is_fitted, suited_to
from tapereader.errors import TapereaderError
from tapereader.market.market import Market
from tapereader.params.baselines import BASELINES
from tapereader.params.markets import MarketParams, Rules
from tapereader.plugins.references import GIVEN
from tests.market.scenes import rough_panel, with_other_future
from tests.markets import market_of, panel_of, planted_closes

ON_PRICES = [name for name in BASELINES if name != "carry"]
CAUSAL = [name for name in ON_PRICES if not has_hindsight(name)]
TEST_START = 150
RULES = {"cost": 0.001, "cash_rate": 0.03, "price_limit": 0.05}


def rough(seed, assets):
    return rough_panel(np.random.default_rng(seed), 200, assets, gaps=0.05 * (assets > 1))


def prepare(panel, **rules):
    return market_of(panel, str(panel.timestamps[TEST_START].date()), {"window": 5}, **rules)


def test_one_line_makes_a_baseline_known_with_its_own_traits(monkeypatch):
    half = baseline(single_asset=True, hindsight=True)(lambda market: np.full((50, 1), 0.5))
    monkeypatch.setitem(GIVEN, "mine:half", half)
    monkeypatch.setitem(BASELINES, "half", "mine:half")
    market = prepare(rough(0, 1))
    assert MarketParams.parse({"source": "simulated", "baselines": ["half"]}).baselines == ("half",)
    assert (suited_to(market)[-1], decide("half", market).mean()) == ("half", 0.5)
    assert (has_hindsight("half"), is_fitted("half")) == (True, False)


@pytest.mark.parametrize(
    ("name", "message"), [("olmr", "Did you mean 'olmar'"), ("rules.py:mine", "under `agents`")]
)
def test_a_market_lists_only_built_in_baselines(name, message):
    with pytest.raises(TapereaderError, match=message):
        MarketParams.parse({"source": "simulated", "baselines": [name]})


@pytest.mark.parametrize("name", [name for name in ON_PRICES if not is_fitted(name)])
def test_only_a_fitted_baseline_needs_folds(name):
    market = prepare(rough(0, 3))
    without = replace(market, folds=(), start=TEST_START)
    np.testing.assert_array_equal(decide(name, without), decide(name, market))


def test_the_default_set_holds_the_passive_baseline():
    one, many = (prepare(rough(0, assets)) for assets in (1, 3))
    assert (benchmark.name(one), benchmark.name(many)) == ("buy_and_hold", "ucrp")
    assert benchmark.name(one) in suited_to(one)
    assert len(suited_to(one)) == 6
    extra = {"equal_risk", "tsmom", "blend", "boosted"}
    assert set(suited_to(many)) == set(ON_PRICES) - extra
    assert suited_to(prepare(rough(0, 3), target_volatility=0.1)) == tuple(ON_PRICES)
    with pytest.raises(TapereaderError, match="Did you mean 'olmar'"):
        decide("olmr", many)


@pytest.mark.parametrize(("assets", "fill"), [(1, "close"), (5, "next_average")])
@pytest.mark.parametrize("name", CAUSAL)
def test_later_bars_change_no_decision(name, assets, fill):
    panel = rough(1, assets)
    decisions = decide(name, prepare(panel, fill=fill, **RULES))
    for bar, other in [
        (TEST_START, with_other_future(panel, TEST_START, rough(2, assets))),
        (170, with_other_future(panel, 170, rough(3, assets))),
        (181, panel[:182]),
    ]:
        rows = bar + 1 - TEST_START
        again = decide(name, prepare(other, fill=fill, **RULES))
        np.testing.assert_array_equal(again[:rows], decisions[:rows])


@pytest.mark.parametrize("name", CAUSAL)
def test_an_asset_that_lists_later_changes_no_earlier_decision(name):
    closes = planted_closes(200, 6)
    closes[:190, 3:] = np.nan
    without, decisions = (decide(name, prepare(panel_of(c))) for c in (closes[:190, :3], closes))
    np.testing.assert_allclose(decisions[:40, :3], without, atol=1e-12)


@pytest.mark.parametrize("holds_cash", [True, False])
@pytest.mark.parametrize("name", ON_PRICES)
def test_weights_are_long_unlevered_and_only_in_listed_assets(name, holds_cash):
    closes = planted_closes(200, 4, phi=-0.3)
    closes[:165, 0] = closes[160:, 1] = closes[155:158, 2] = np.nan
    market = replace(prepare(panel_of(closes)), holds_cash=holds_cash)
    decisions = decide(name, market)
    assert decisions.shape == (50, 4)
    orders = ~np.isnan(decisions).all(axis=1)
    assert orders[0]
    assert (decisions[orders] >= 0).all()
    assert (decisions[orders].sum(axis=1) <= 1 + 1e-12).all()
    assert not (decisions[~market.panel.listed[TEST_START:]] > 0).any()
    if not holds_cash and name != "cash" and name in CAUSAL:
        assert decisions[orders].sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("name", [name for name in ON_PRICES if name != "cash"])
def test_every_baseline_pays_for_its_trades(name):
    trend = np.exp(0.01 * np.arange(200))[:, None]
    market = prepare(panel_of(planted_closes(200, 3) * trend), cost=0.001)
    decisions = decide(name, market)
    paid, free = (
        market.simulate(decisions),
        replace(market, rules=Rules(cost=0)).simulate(decisions),
    )
    assert paid.turnover.sum() > 0.5
    lost = np.log(free.wealth[-1] / paid.wealth[-1])
    assert lost == pytest.approx(0.001 * paid.turnover.sum(), rel=0.01)


@pytest.mark.parametrize("name", ON_PRICES)
def test_frozen_prices_give_finite_weights(name):
    market = prepare(panel_of(np.ones((200, 2))), cost=0)
    assert market.simulate(decide(name, market)).wealth == pytest.approx(1)


@pytest.mark.parametrize("name", ON_PRICES)
def test_the_order_of_assets_does_not_matter(name):
    closes = planted_closes(200, 3, phi=-0.3)
    forward, backward = (decide(name, prepare(panel_of(c))) for c in (closes, closes[:, ::-1]))
    np.testing.assert_allclose(forward, backward[:, ::-1], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "nyse_o", "djia", "tolerance"),
    [
        ("buy_and_hold", 14.4973, 0.764361, 5e-6),
        ("ucrp", 27.0752, 0.812726, 5e-6),
        ("eg", 27.0949, 0.810030, 5e-6),
        ("pamr", 5.13843e15, 0.680050, 5e-6),
        ("best_asset", 54.1404, 1.18836, 5e-6),
        ("bcrp", 250.597, 1.23993, 5e-6),
        ("olmar", 7.2e16, 2.54, 5e-3),
    ],
)
def test_the_published_benchmarks(shared_data, name, nyse_o, djia, tolerance):
    for file, growth in ("nyse_o", nyse_o), ("djia", djia):
        panel = panel_of(pd.read_csv(shared_data / "olps" / f"{file}.csv", index_col=0))
        market = Market.untrained(panel, Rules(cost=0, fill="close"), holds_cash=False)
        wealth = market.simulate(decide(name, market)).wealth
        assert wealth[-1] == pytest.approx(growth, rel=tolerance)
