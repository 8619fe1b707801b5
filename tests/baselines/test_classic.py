"""`equal_risk`, `tsmom`, `carry` and `blend`."""

from dataclasses import replace

import numpy as np
import pytest

from tapereader.baselines.registry import decide, suited_to
from tapereader.errors import TapereaderError
from tapereader.evaluation.metrics import measure
from tapereader.market.market import Market
from tapereader.market.opening import open_market
from tapereader.params.markets import FeatureParams, Rules
from tests.markets import panel_of, planted_closes

WIDE = {"min_weight": -5, "gross": 20}


def zigzags(bars=300):
    """A rising asset that moves 1% a bar, and a falling one that moves 2%."""
    steps = np.resize([1.01, -0.99], bars)[:, None] * [0.01, -0.02]
    return np.exp(steps.cumsum(axis=0))


def bare(closes, freq="B", carry=None, **rules):
    columns = {} if carry is None else {"carry": np.broadcast_to(carry, closes.shape)}
    features = FeatureParams(extra=tuple(columns))
    return Market.untrained(panel_of(closes, freq, **columns), Rules(**rules), features)


@pytest.mark.parametrize(
    ("name", "views"),
    [("equal_risk", [1, 1]), ("tsmom", [1, -1]), ("carry", [-0.5, 1]), ("blend", [0.5, 1 / 3])],
)
def test_a_view_is_sized_by_risk(name, views):
    risk = np.array([0.01, 0.02]) * np.sqrt(261)
    market = bare(zigzags(1000), carry=risk * [-1 / 6, 1], limits=WIDE)
    weights = decide(name, market)[-50:]
    assert np.median(weights, axis=0) == pytest.approx(views * (0.15 / risk / 2), rel=0.01)
    cut = replace(market, panel=market.panel[:400], channels=market.channels[:400])
    np.testing.assert_array_equal(decide(name, cut), decide(name, market)[:400])


@pytest.mark.parametrize("freq", ["min", "h", "B", "W", "ME"])
def test_without_limits_the_book_is_long_and_unlevered(freq):
    closes = zigzags() * np.exp(np.arange(300)[:, None] * [0.002, -0.004])
    market = bare(closes, freq)
    assert decide("equal_risk", market).sum(axis=1) == pytest.approx(1)
    assert decide("equal_risk", market)[-1] == pytest.approx([2 / 3, 1 / 3], abs=0.01)
    assert decide("tsmom", market)[-1] == pytest.approx([2 / 3, 0], abs=0.01)
    assert decide("tsmom", bare(closes[:, 1:], freq))[-1] == -1


def test_a_stated_limit_is_left_to_the_mandate():
    market = bare(zigzags(), limits={"max_weight": 0.1})
    assert decide("equal_risk", market)[-1] == pytest.approx([2 / 3, 1 / 3])


def test_a_newcomer_waits_a_year_but_a_young_market_does_not():
    closes = planted_closes(600, 3)
    closes[:2, 1] = closes[:300, 2] = np.nan
    held = decide("equal_risk", bare(closes, limits=WIDE)) > 0
    assert held.argmax(axis=0).tolist() == [20, 22, 562]
    assert held[22:, :2].all()
    with pytest.raises(TapereaderError, match="Too few bars"):
        decide("equal_risk", bare(closes[:15], limits=WIDE))


def test_without_its_input_carry_is_refused_and_left_out_of_the_blend():
    market = bare(planted_closes(300, 3), limits=WIDE)
    with pytest.raises(TapereaderError, match="Put it in a file"):
        decide("carry", market)
    two = decide("equal_risk", market) + decide("tsmom", market)
    np.testing.assert_allclose(decide("blend", market), two / 2)
    assert "carry" not in suited_to(market)
    assert "carry" in suited_to(bare(zigzags(), carry=0.1))


def test_the_reference_sharpe_ratios(shared_data):
    folder = shared_data / "futures"
    rules = {"fill": "next_close", "futures": True, "instruments": str(folder / "instruments.csv")}
    features = FeatureParams.parse({"files": [folder / "carry.csv"]})
    settings = rules | {"limits": WIDE, "start": "1990-01-01"}
    market = open_market(folder / "closes.csv", settings, features)
    for name, sharpe in {"equal_risk": 0.85, "tsmom": 1.16, "carry": 0.98, "blend": 1.62}.items():
        account = market.simulate(market.orders(decide(name, market)).decisions)
        assert measure(account, market, account)["sharpe"] == pytest.approx(sharpe, abs=0.1)
    assert_on_target(market)


def test_funds_meet_their_risk_target(shared_data):
    assert_on_target(
        open_market(shared_data / "etfs.csv.gz", {"start": "2005-01-01"}, FeatureParams())
    )


def assert_on_target(market):
    sized = Rules(
        target_volatility=0.1, limits={"min_weight": -20, "gross": 50}, rebalance="weekly"
    )
    market = replace(market, rules=sized)
    for name in "equal_risk", "tsmom":
        account = market.simulate(market.orders(decide(name, market)).decisions)
        assert measure(account, market, account)["volatility"] == pytest.approx(0.1, rel=0.25)


def test_carry_in_percent_is_refused():
    with pytest.raises(TapereaderError, match="usually 4, which would be 400% a year"):
        decide("carry", bare(zigzags(), carry=[5.0, -3.0]))
