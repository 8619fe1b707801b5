"""A study of Yahoo histories that lack opens and ended years ago is made and refreshed."""

import json
import os

import pandas as pd

from tapereader.params.study import load_document
from tests.flows.world import TAPEREADER, run
from tests.prices.samples import ohlcv

# Python runs this as each command starts. Only they download, and not their stages.
STAND_IN = """
import os, sys

class Finder:
    def find_spec(self, name, path, target=None):
        if name == "yfinance":
            sys.meta_path.remove(self)
            import pandas, yfinance

            def history(ticker, **request):
                path = os.path.join(os.path.dirname(__file__), ticker.ticker + ".csv")
                bars = pandas.read_csv(path, index_col=0, parse_dates=True)
                return bars.tz_localize("America/New_York")

            yfinance.Ticker.history = history
            return yfinance.__spec__

sys.meta_path.insert(0, Finder())
"""


def made_up(symbol):
    table = ohlcv(600, seed=len(symbol)).rename(columns=str.title)
    table.loc[: table.index[50], "Open"] = 0
    table.loc[table.index[20], ["High", "Low"]] = table.iloc[20][["Low", "High"]].to_numpy()
    return table.assign(**{"Adj Close": table["Close"]})


def test_init_and_two_refreshes(quick, tmp_path):
    (vendor := tmp_path / "vendor").mkdir()
    (vendor / "sitecustomize.py").write_text(STAND_IN)
    tables = {symbol: made_up(symbol) for symbol in ("XOM", "PG")}
    paths = os.pathsep.join(filter(None, [str(vendor), os.environ.get("PYTHONPATH")]))
    options = {"env": os.environ | {"PYTHONPATH": paths}}

    def serve(lacking):
        for symbol, table in tables.items():
            table[: len(table) - lacking].to_csv(vendor / f"{symbol}.csv")

    serve(lacking=1)
    run(tmp_path, TAPEREADER, "init", "study", "--symbols", "XOM,PG", **options)
    # Training would take minutes and show nothing more. The market stays as `init` wrote it.
    path = tmp_path / "study" / "params.yaml"
    path.write_text(
        json.dumps({"markets": load_document(path)["markets"], "agents": {}, "runs": {}})
    )
    for lacking in 1, 0:
        serve(lacking)
        run(tmp_path / "study", TAPEREADER, "refresh", **options)
    as_of = pd.read_csv(tmp_path / "study" / "reports" / "signals.csv")["as_of"]
    assert set(as_of) == {str(tables["XOM"].index[-1])[:10]}
    assert len(list((tmp_path / "study").glob("forward/*/*.json"))) == 2
