"""Stand-ins for Tiingo, on loopback, and for Yahoo, beneath the real yfinance."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tapereader.params.sources import SourceParams
from tapereader.prices.clean import clean
from tapereader.prices.sources import download, load_quotes
from tests.prices.samples import ohlcv

TABLE = ohlcv(30)
TIINGO = SourceParams(source="tiingo", symbols=("ABC",))
YAHOO = SourceParams(source="yahoo", symbols=("ABC",))


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0)


def bars_of(settings, store):
    return clean(load_quotes(settings, store), settings)[0]


@pytest.fixture
def server(monkeypatch):
    """A loopback vendor. It sends `replies` in turn, and the last one from then on.

    A reply may be a function of the symbol.
    """
    state = SimpleNamespace(replies=[], requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, self.headers["Authorization"]))
            reply = state.replies.pop(0) if len(state.replies) > 1 else state.replies[0]
            reply = reply(self.path.split("/")[3]) if callable(reply) else reply
            status, body, missing = reply if isinstance(reply, tuple) else (200, reply, 0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + missing))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        state.url = f"http://127.0.0.1:{listener.server_port}"
        monkeypatch.setenv("TAPEREADER_TIINGO_URL", state.url)
        monkeypatch.setenv("TIINGO_API_KEY", "secret")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        listener.shutdown()


def tiingo_reply(table=TABLE, factor=1.0):
    table = table.assign(adjClose=table["close"] * factor, splitFactor=1.0, divCash=0.0)
    rows = table[table.columns[::-1]].rename_axis("date").reset_index()
    return rows.to_json(orient="records", date_format="iso").encode()


def yahoo_error(description):
    return {"chart": {"result": None, "error": {"code": "", "description": description}}}


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    """The real yfinance, given chart replies made from `table`, at the time `now`.

    `instead` may give another body for a request. `adjusted` is the adjusted close over the close.
    """
    import yfinance
    from yfinance.data import YfData

    state = SimpleNamespace(table=TABLE, now="2021-05-03 12:00", error=None, adjusted=0.9, asked=[])
    state.zone, state.kind, state.events = "America/New_York", "EQUITY", {}
    state.instead, state.intervals = lambda request: None, ["1d", "1m"]

    def seconds(moment):
        return int(pd.Timestamp(moment, tz=state.zone).timestamp())

    def chart(request):
        daily = request["interval"] == "1d"
        starts = state.table.index + pd.Timedelta(hours=9.5 * daily)
        times = (starts if starts.tz else starts.tz_localize(state.zone)).as_unit("s").asi8
        within = (times >= request.get("period1", -1e11)) & (times < request.get("period2", 1e11))
        table, day = state.table[within], state.now[:10]
        hours = {"start": seconds(f"{day} 09:30"), "end": seconds(f"{day} 16:00")}
        hours |= {"timezone": "EDT", "gmtoffset": -14400}
        result = {
            "meta": {
                "currency": "USD",
                "instrumentType": state.kind,
                "exchangeTimezoneName": state.zone,
                "priceHint": 2,
                "validRanges": ["1d", "5d", "max"],
                "currentTradingPeriod": {name: dict(hours) for name in ("pre", "regular", "post")},
            },
            "timestamp": times[within].tolist(),
            "indicators": {"quote": [table.to_dict("list") if len(table) else {}]},
            "events": {
                kind: {day: {"date": seconds(f"{day} 09:30"), **own[day]} for day in own}
                for kind, own in state.events.items()
            },
        }
        if daily and np.any(state.adjusted):
            adjusted = (state.table["close"] * state.adjusted)[within].tolist()
            result["indicators"]["adjclose"] = [{"adjclose": adjusted}]
        return {"chart": {"result": [result], "error": None}}

    def get(self, url, params=None, timeout=None, **_):
        if state.error:
            raise state.error
        state.asked.append(params)
        if "/chart/" not in url:
            body = {"quoteResponse": {"result": []}}
        elif params["interval"] not in state.intervals:  # yfinance's repairs ask for hourly bars.
            body = yahoo_error("1h data not available for that range.")
        else:
            body = state.instead(params) or chart(params)
        text = json.dumps(body).replace("NaN", "null")
        return SimpleNamespace(text=text, status_code=200, json=lambda: json.loads(text))

    monkeypatch.setattr(YfData, "get", get)
    YfData.cache_get.cache_clear()
    monkeypatch.setattr(time, "time", lambda: seconds(state.now))
    yfinance.set_tz_cache_location(str(tmp_path / "zones"))
    return state
