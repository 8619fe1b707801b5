import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.strategies.weights_file import read_weights, write_decisions

NAN = np.nan
CLEAN = "timestamp,A,B\n2020-01-13,0.25,0.5\n2020-01-14,,\n2020-01-15,1,0\n"
DAYS = pd.date_range("2020-01-13", periods=3, unit="us")
WEIGHTS = [[0.25, 0.5], [NAN, NAN], [1, 0]]


@pytest.fixture
def read(tmp_path):
    def read(text, symbols=("A", "B")):
        (tmp_path / "w.csv").write_bytes(text.encode())
        return read_weights(tmp_path / "w.csv", symbols)

    return read


def test_the_format(tmp_path):
    write_decisions(tmp_path / "w.csv", DAYS, ("A", "B"), np.array(WEIGHTS))
    assert (tmp_path / "w.csv").read_bytes() == CLEAN.encode()


def test_a_symbol_is_never_a_formula(tmp_path):
    write_decisions(tmp_path / "w.csv", DAYS, ("=1+1", "@B"), np.array(WEIGHTS))
    assert (tmp_path / "w.csv").read_text().startswith("timestamp,'=1+1,'@B\n")


NAMES = [
    "=1+1",
    "000001",
    "600519",
    "NA",
    "A,B",
    'A"B',
    "A;B",
    "上证",
    "^GSPC",
    "CASH",
    "TIME",
    "ON",
]


@given(
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True).map(sorted),
    st.sampled_from(["D", "min", "250ms"]),
    st.integers(0, 10**6),
)
def test_what_is_written_is_read_back(tmp_path_factory, symbols, freq, seed):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(len(symbols) + 1, 0.2), 6)[:, 1:].round(rng.choice([3, 16]))
    weights = weights / weights.sum(axis=1, keepdims=True).clip(1)
    weights[rng.random(6) < 0.4] = NAN
    times = pd.date_range("2020-01-01", periods=6, freq=freq, unit="us")
    path = tmp_path_factory.getbasetemp() / "w.csv"
    write_decisions(path, times, symbols, weights)
    again = read_weights(path, symbols)
    assert (list(again.index), list(again.columns)) == (list(times), symbols)
    np.testing.assert_allclose(again, weights, atol=1e-11)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "My weights\n\n" + CLEAN + ",,\n\n",
        "b, Date ,a\n0,01/15/2020,1\n,01/14/2020,\n0.5,01/13/2020,0.25\n",
        ",A,B\n2020-01-13 00:00:00,0.25,0.5\n2020-01-14 00:00:00,NaN,NaN\n2020-01-15 00:00:00,1,\n",
        "timestamp,A,B,Cash\n13.01.2020,25%,50%,25%\n14.01.2020,,,\n15.01.2020,100%,0%,0%\n",
        ",timestamp,A,B,\n0,2020-01-13,0.25,0.5,\n1,2020-01-14,,,\n2,2020-01-15,1,0,\n",
        CLEAN + "2020-01-15,1,0\n",
    ],
)
def test_resavings_read_the_same(read, text):
    weights = read(text)
    assert (list(weights.index), list(weights.columns)) == (list(DAYS), ["A", "B"])
    np.testing.assert_array_equal(weights, WEIGHTS)


def test_the_time_may_have_a_column_of_its_own(read):
    weights = read("Date,Time,DT\n2020-01-13,9:31,1\n", ["DT"])
    assert weights["DT"].to_dict() == {pd.Timestamp("2020-01-13 09:31"): 1}


def test_an_empty_cell_beside_a_weight_is_zero_and_is_named():
    findings = []
    given = pd.DataFrame({"A": [1, NAN, NAN], "B": [0, NAN, 1]}, DAYS)
    weights = read_weights(given, ["A", "B"], on_findings=findings.extend)
    np.testing.assert_array_equal(weights["A"], [1, NAN, 0])
    assert [finding.timestamp for finding in findings] == ["2020-01-15"]


def test_rounding_is_forgiven(read):
    weights = read("timestamp,A,B\n2020-01-13,0.667,0.334\n2020-01-14,1,-1e-10\n")
    assert weights.sum(axis=1).tolist() == pytest.approx([1, 1])
    assert (weights >= 0).all(axis=None)


def test_one_asset_may_have_a_plain_heading(read):
    assert read("date,weight\n2020-01-13,-1\n", ["SPY"])["SPY"].tolist() == [-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timestamp,A,BB\n2020-01-13,0,1\n", "no symbol 'BB'. Did you mean 'B'"),
        ("timestamp,A,a\n2020-01-13,0,1\n", "A.* twice"),
        ("timestamp,A,B\n2020-01-13,0.7,0.7\n", "2020-01-13.*1.4"),
        ("timestamp,A\n2020-01-13,-2\n", "2020-01-13.*2"),
        ("timestamp,A\n2020-01-13,inf\n", "inf"),
        ("timestamp,A\n2020-01-13,1\n2020-01-14,half\n", "half"),
        ("timestamp,A\n2020-01-13,1\nsoon,0\n2020-01-15,1\n", "soon"),
        ("timestamp,A\n2020-01-13,1\n,0\n2020-01-15,1\n", "date"),
        ("timestamp,A\n2020-01-13,1\n2020-01-13,0\n", "2020-01-13.*differ"),
        ("timestamp,A,cash\n2020-01-13,0.5,0.2\n", "cash"),
        ("timestamp,A\n", "w.csv"),
        ("timestamp\n2020-01-13\n", "w.csv"),
        ("", "w.csv"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(TapereaderError, match=message):
        read(text)
