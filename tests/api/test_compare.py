import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tapereader
from tapereader.cli import app
from tapereader.errors import TapereaderError
from tests.markets import planted_closes

DAYS = pd.bdate_range("2015-01-01", periods=900, name="date")
PRICES = pd.DataFrame(planted_closes(900, 3, phi=0.4), DAYS, ["A", "B", "C"])
MARKET = {"test": str(DAYS[500].date()), "fill": "close", "cost": 0.0001}
COMING = PRICES.pct_change().shift(-2)


def winners(prices, days=1):
    past = prices["close"].pct_change(days)
    return past.eq(past.max(axis=1), axis=0) & (past > 0)


def compare(strategies, prices=PRICES, **keywords):
    return tapereader.compare(prices, strategies, **MARKET | keywords)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    sheet = winners({"close": PRICES}).astype(float)
    sheet.to_csv(folder / "sheet.csv")
    return compare(
        {
            "function": winners,
            "frame": sheet,
            "file": folder / "sheet.csv",
            "slow": {"rule": winners, "days": 50},
            "<b>$x^$": partial(winners, days=50),
            "follow_winner": "follow_winner",
            "loser": "Follow-Loser",
            "oracle": "best_asset",
        }
    )


def test_every_kind_of_strategy_gets_a_verdict(result):
    verdicts = result.table["verdict"].to_dict()
    assert verdicts.pop("slow") == verdicts.pop("<b>$x^$") != "beats"
    assert verdicts == dict.fromkeys(["function", "frame", "file", "follow_winner"], "beats") | {
        "loser": "loses",
        "ucrp": "benchmark",
        "oracle": "hindsight",
    }
    same = result.table.loc[["function", "frame", "file", "follow_winner"]]
    assert list(same.pop("unchecked")) == [False, True, True, False]
    assert "beats (unchecked)" in repr(result)
    assert len(same.drop_duplicates()) == 1


def test_the_series_are_dated_and_agree_with_a_hand_count(result):
    weights, wealth = result.decisions["function"], result.wealth["function"]
    assert list(weights.index) == list(wealth.index) == list(DAYS[500:])
    assert wealth.iloc[-1] == pytest.approx(result.table.loc["function", "final_wealth"], abs=0.01)
    pd.testing.assert_frame_equal(result.returns, result.wealth.pct_change().iloc[1:])
    free = compare(winners, cost=0).returns["winners"]
    np.testing.assert_allclose(free, (weights.shift() * PRICES.pct_change()).sum(axis=1)[501:])


def test_verdicts_allow_for_the_other_strategies():
    def shuffled(seed):
        return lambda p: np.random.default_rng(seed).dirichlet([1] * 3, len(p))

    alone = compare({"mine": winners})
    among = compare({"mine": winners} | {f"other{seed}": shuffled(seed) for seed in range(8)})
    edges = [one._study.markets[0].scores.agents["mine"].verdict.evidence for one in (alone, among)]
    assert edges[1].interval.low < edges[0].interval.low


def test_a_result_shows_itself_and_writes_its_report(result, tmp_path):
    page = result.report(tmp_path / "new/report.html").read_text()
    for text in (page, result._repr_html_()):
        assert "function beats ucrp" in text
        assert text.count("not checked for looking ahead") == 2
        assert "<b>$x" not in text
    assert "Stress tests" in page
    assert "Next positions" in page
    assert result._repr_html_().count("data:image/png") == 2
    assert "<b>$x^$" in repr(result)


def test_weights_that_start_early_or_late_are_scored_over_the_whole_test():
    early = pd.DataFrame({"A": [0.2, 1.0]}, [pd.Timestamp("2001-01-01"), DAYS[490]])
    late = pd.DataFrame({"A": [1.0, 0.0]}, [DAYS[800], pd.Timestamp("2030-01-01")])
    ends = compare({"early": early, "late": late}, cost=0).wealth.iloc[-1] / 10_000
    growth = PRICES["A"].iloc[-1] / PRICES["A"].iloc[[500, 800]]
    np.testing.assert_allclose(ends[["early", "late"]], growth)


def test_a_rule_on_one_asset_may_be_a_series_and_go_short():
    def sign(prices):
        return np.sign(prices["close"].iloc[:, 0].diff()).rename(None)

    decisions = compare(sign, PRICES[["A"]]).decisions["sign"]["A"]
    np.testing.assert_array_equal(decisions, np.sign(PRICES["A"].diff())[500:])


@pytest.mark.parametrize(
    ("strategies", "keywords", "message"),
    [
        ({"x": "olmer"}, {}, "x: .*Did you mean 'olmar'"),
        ({"x": {"rule": "olmar", "window": 3}}, {}, "x: .*takes no"),
        ({"x": {"algorithm": "pg", "seed": 3}}, {}, "x: .*Did you mean 'seeds'"),
        ({"x": "dqn"}, {}, "x: .*one asset"),
        ({"x": {"rule": winners, "day": 3}}, {}, "x: winners .*unexpected keyword argument 'day'"),
        ({"x": lambda p: p["close"] > 0}, {}, "x: .*3 times wealth"),
        ({"x": lambda p: -1.0 * winners(p) / 2}, {}, "x: .*long-only"),
        ({"x": lambda p: p["close"] * np.nan}, {}, "x: .*every row is NaN"),
        ({"x": lambda p: winners(p).shift(-1)}, {}, "x: .*looks ahead"),
        ({"x": PRICES.resample("W").last() * 0}, {}, "x: The prices have no bar"),
        ({"x": lambda p: p["close"]["A"] * 0 - 1}, {}, "x: .*long-only"),
        ({"x": lambda p: COMING.loc[p.index].gt(0) / 3}, {}, "x: .*looks ahead.*global variable"),
        ({"rule": lambda p, at, known=COMING: (known.loc[p.index] > at) / 3, "at": 0}, {}, "ahead"),
        (winners, {"features": {"functions": [lambda p: COMING.loc[p.index]]}}, "looks ahead"),
        ({"x": "absent.csv"}, {}, "absent.csv"),
        ({"x": 3}, {}, "x: .*of type int"),
        ({"x": {"seeds": 3}}, {}, "x: one of the keys"),
        ({"ucrp": winners}, {}, "name of the benchmark"),
        ({}, {}, "nothing to compare"),
        ([winners, winners], {}, "one name"),
        (winners, {"costs": 0.1}, "Did you mean 'cost'"),
        (winners, {"test": "2030-01-01"}, "Too few bars"),
    ],
)
def test_a_mistake_is_named(strategies, keywords, message):
    with pytest.raises(TapereaderError, match=message):
        compare(strategies, **keywords)


def test_an_honest_rule_may_predict_as_well_as_it_likes():
    wave = 100 + 10 * np.sin(np.arange(900) / 30)[:, None] + PRICES / 1000
    table = compare(lambda p: (p["close"].diff(10) > 0) / 3, wave).table
    assert table["verdict"].iloc[0] == "beats"


def test_backtest_gives_the_same_figures_and_verdict(result):
    keywords = {"start": MARKET["test"], "fill": "close", "cost": MARKET["cost"]}
    for name, strategy in (("function", winners), ("loser", "follow_loser")):
        found = tapereader.backtest(PRICES, strategy, **keywords)
        assert json.loads(json.dumps(found)) == result.table.loc[name, list(found)].to_dict()


def test_the_command_line_takes_a_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PRICES.to_csv("prices.csv")
    (tmp_path / "rules.py").write_text("def up(prices): return (prices['close'].diff() > 0) / 3")
    command = "backtest prices.csv --strategy rules.py:up --fill close"
    assert CliRunner().invoke(app, command).output.split()[-2:] == ["verdict", "beats"]
