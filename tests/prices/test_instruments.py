"""Costs by asset, from files as people save them and from tables in Python."""

import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.params.markets import Rules
from tapereader.prices.instruments import read_instruments

SYMBOLS = ("000001", "GOLD", "NA", "SPY")
EXPECTED = {
    "cost": [0.001, 0.0002, 0.003, 0.003],
    "holding_cost": [0, 0.01, 0, 0],
    "group": ["Stocks", "", "Banks", ""],
}


def read(given, symbols=SYMBOLS):
    return read_instruments(Rules.parse({"instruments": given, "cost": 0.003}), symbols)


def saved(folder, text):
    (folder / "costs.csv").write_text(text.replace("/", "\n"))
    return folder / "costs.csv"


def assert_expected(table):
    pd.testing.assert_frame_equal(table, pd.DataFrame(EXPECTED, SYMBOLS), check_dtype=False)


@pytest.mark.parametrize(
    "text",
    [
        "symbol,cost,holding_cost,group/000001,0.001,,Stocks/gold,2e-4,0.01,/NA,,,Banks/WHEAT,0,0,",
        "My costs//Name;Ticker;Cost;Holding cost;GROUP/a;1;0,1%;;Stocks//b;Gold;0,02 %;1%;/c;na;;;Banks",  # noqa: E501
        "symbol,cost (bps),holding_cost_pct,group/000001,10,,Stocks/GOLD,2,1,/NA,,,Banks",
    ],
)
def test_a_file_reads_the_same_however_it_is_written(tmp_path, text):
    assert_expected(read(saved(tmp_path, text)))


def test_tables_in_python_survive_being_saved():
    frame = pd.DataFrame(EXPECTED, SYMBOLS).replace(0.003, None)
    by_symbol = frame.to_dict("index") | {"GOLD": {"cost": "0.02%", "holding_cost": 0.01}}
    for given in (frame, frame.rename_axis("Symbol").reset_index(), by_symbol):
        stored = Rules.parse({"instruments": given}).model_dump_json()
        assert_expected(read(Rules.model_validate_json(stored).instruments))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,cost/SPY,0.001/GLOD,0.001", "lists GLOD, which the prices lack, and not GOLD"),
        ("symbol,cost/WHEAT,0.001", "none of the prices' symbols"),
        ("symbol,cost/SPY,0.001/spy,0.002", "lists spy twice"),
        ("symbol,costs,group/SPY,0.001,A", "Did you mean 'cost'"),
        ("symbol,cost,roll_cost/SPY,0.001,0.01", "Did you mean 'holding_cost'"),
        ("symbol,cost,Cost/SPY,0.001,0.002", "two columns"),
        ("symbol,cost/SPY,-0.001", "row 2: .* is negative"),
        ("symbol,cost/SPY,0.1", "would be 10%"),
        ("symbol,holding_cost/SPY,0.5", "would be 50%"),
        ("symbol,cost/SPY,cheap", "not a number"),
        ("symbol,cost/SPY,0.001/,0.002", "row 3 has no symbol"),
        ("cost,group/0.001,A", "no column `symbol`"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, text, message):
    with pytest.raises(TapereaderError, match=message):
        read(saved(tmp_path, text))


def test_a_symbol_that_lacks_its_suffix_is_not_passed_over():
    with pytest.raises(TapereaderError, match=r"lists BP, .* not BP\.LON"):
        read({"BP": {"cost": 0.001}, "SPY": {"cost": 0}}, ("BP.LON", "SPY"))
