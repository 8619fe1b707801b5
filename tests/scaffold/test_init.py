import subprocess

import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.market.opening import prepare
from tapereader.params.agents import ALGORITHMS
from tapereader.params.study import Params, load_params
from tapereader.prices.api import read_prices
from tapereader.scaffold.choices import Choices
from tapereader.scaffold.folder import create_study
from tapereader.scaffold.study_params import study_params
from tests.markets import planted_closes


@pytest.fixture
def prices(tmp_path):
    days = pd.bdate_range("2010-01-01", "2019-12-31", name="date")
    closes = pd.DataFrame(planted_closes(len(days), 3), days, ["000001", "ON", "KO"])
    closes.to_csv(tmp_path / "closes.csv")
    return tmp_path / "closes.csv"


def params_for(tmp_path, **choices):
    return Params.parse(study_params(Choices(**choices), tmp_path / "study"))


def test_several_symbols_give_a_portfolio_with_a_pinned_test_date(tmp_path, prices):
    create_study(tmp_path / "study", Choices(prices=prices, seeds=3, market={"cost": 0.001}))
    params = load_params(tmp_path / "study/params.yaml")
    market = params.markets["portfolio"]
    assert (market.symbols, market.test, market.cost) == (
        ("000001", "KO", "ON"),
        "2018-12-31",
        0.001,
    )
    assert {"pg", "ddpg"} <= params.agents.keys()
    assert {agent.seeds for agent in params.agents.values()} == {3}
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path / "study")
    assert status == b""

    with pytest.raises(TapereaderError, match=r"already has params\.yaml"):
        create_study(tmp_path / "study", Choices())


@pytest.mark.parametrize("own", ["data/clean/prices.csv", "reports/figures/a.png", ".dvcignore"])
def test_a_folder_with_files_that_the_study_would_delete_is_refused(tmp_path, own):
    (tmp_path / own).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / own).write_text("mine")
    with pytest.raises(TapereaderError, match="would write over"):
        create_study(tmp_path, Choices())
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["mine"]


def test_one_symbol_gives_the_q_agents(tmp_path, prices):
    params = params_for(tmp_path, prices=prices, symbols=["KO"], market={"test": "5"})
    assert list(params.runs) == ["ko-dqn", "ko-double_dqn", "ko-dueling_dqn"]
    assert params.markets["ko"].test == "2019-12-25"


def test_a_newly_registered_algorithm_needs_no_entry_in_the_template(tmp_path, monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "cautious", ALGORITHMS["eiie"])
    agent = params_for(tmp_path, symbols=["V", "KO"], seeds=3).agents["cautious"]
    assert (agent.algorithm, agent.seeds) == ("cautious", 3)


def test_a_files_spelling_is_used_and_written_down(tmp_path):
    days = pd.bdate_range("2010-01-01", periods=300)
    rows = [f"{day.date()};1,{100 + number};7" for number, day in enumerate(days)]
    (tmp_path / "x.csv").write_text("\n".join(["date;Wert;Rang", *rows]))
    spelling = {"decimal": ",", "columns": {"close": "Wert"}}
    market = params_for(tmp_path, prices=tmp_path / "x.csv", market=spelling).markets["x"]
    assert (market.decimal, market.columns.close) == (",", "Wert")


def test_symbols_alone_mean_yahoo(tmp_path):
    market = params_for(tmp_path, symbols=["V", "KO"], market={"end": "2020-06-30"}).markets[
        "portfolio"
    ]
    assert (market.source, market.test) == ("yahoo", "2019-06-30")


def test_agents_narrow_a_ready_made_study(tmp_path):
    assert list(params_for(tmp_path, agents=["ddpg"]).agents) == ["ddpg"]


@pytest.fixture
def futures(tmp_path, prices):
    (tmp_path / "Instruments.csv").write_text("symbol,cost\nKO,0.0001\n")
    (tmp_path / "carry.csv").write_text("date,KO\n2010-01-01,0.02\n")
    return tmp_path


def test_the_futures_study_takes_the_files_that_are_there(tmp_path, futures):
    choices = {"study": "futures", "prices": futures, "seeds": 2, "agents": ["pg"]}
    params = params_for(tmp_path, **choices, market={"test": "2016-01-01"})
    (market,) = params.markets.values()
    assert (market.test, market.symbols) == ("2016-01-01", ("000001", "KO", "ON"))
    files = [*market.side_files, *market.features.side_files]
    assert files == [futures / "Instruments.csv", futures / "carry.csv"]
    assert list(params.agents) == ["tsmom", "carry", "blend", "pg"]

    (futures / "carry.csv").unlink()
    params = params_for(tmp_path, **choices)
    market = params.markets["futures"]
    assert "carry" not in {*params.agents, *market.baselines, *market.features.files}
    assert market.test == "2015-01-01"

    (futures / "Instruments.csv").unlink()
    with pytest.raises(TapereaderError, match=r"has no instruments\.csv"):
        params_for(tmp_path, **choices)


def test_the_funds_are_yahoos_or_those_of_the_file(tmp_path, prices):
    market = params_for(tmp_path, study="etfs", market={"test": "2020-01-01"}).markets["etfs"]
    assert (market.source, market.test) == ("yahoo", "2020-01-01") and "SPY" in market.symbols
    market = params_for(tmp_path, study="etfs", prices=prices).markets["etfs"]
    assert (market.source, market.start, market.symbols) == ("file", None, ("000001", "KO", "ON"))
    assert 3 * market.limits.max_weight >= market.limits.gross


def test_a_test_date_goes_to_the_markets_that_have_it(tmp_path):
    markets = params_for(tmp_path, market={"test": "2016-01-01"}).markets
    assert (markets["amd"].test, markets["simulated_minute"].test) == ("2016-01-01", "10%")
    with pytest.raises(TapereaderError, match="No market"):
        params_for(tmp_path, market={"test": "2030-01-01"})


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"study": "paper"}, "Did you mean 'papers'"),
        ({"study": "futures"}, "is no folder"),
        ({"agents": ["dpg"]}, "no agent 'dpg'"),
        ({"study": "papers", "agents": ["a2c"]}, "no run of a2c"),
        ({"agents": ["dqn"]}, "dqn trades one asset"),
        ({"market": {"fill": "open"}}, "Did you mean 'next_open'"),
        ({"market": {"test": "2030-01-01"}}, "leaves nothing"),
    ],
)
def test_a_bad_choice_leaves_no_folder(tmp_path, prices, choices, message):
    with pytest.raises(TapereaderError, match=message):
        create_study(tmp_path / "study", Choices(prices=prices, **choices))
    assert not (tmp_path / "study").exists()


def test_a_study_of_one_fund_with_a_short_history_can_run(tmp_path, prices):
    choices = {"study": "etfs", "prices": prices, "symbols": ["KO"], "market": {"test": "90%"}}
    settings = params_for(tmp_path, **choices).markets["etfs"]
    assert 252 not in settings.features.horizons
    assert prepare(prices, settings)[0].folds


def test_the_futures_folder_is_not_taken_for_a_folder_of_prices(futures):
    with pytest.raises(TapereaderError, match=r"Give .*closes\..*, and .* as `instruments`"):
        read_prices(futures)
