"""The headings that vendors give to each field, and which column of a table holds which."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from tapereader.errors import TapereaderError, suggest
from tapereader.params.sources import Columns
from tapereader.prices.panel import PRICES

Fields = dict[str, list[int]]
SIDES = ("bid", "ask")

# Spelt as `plain` leaves them. Where a table has two names of one field, the earlier wins.
HEADINGS = {
    "timestamp": "datetime date tradedate tradingdate tradingday dt timestamp opentime dateutc "
    "datadate dlycaldt windowstart timestamputc utctime utc "
    "datetimeutc gmttime localtime timeutc date1 dtyyyymmdd fecha datum data дата "
    "日期 交易日期 "
    "日付 날짜 일자 tarih tanggal dates unix unixtimestamp snappedat timeopen "
    "day month week period",
    "time": "time hora uhrzeit zeit heure czas время 时间 時間 交易时间",
    "utc_offset": "utcoffset",
    "symbol": "symbol ticker tic tscode code stockcode symbols tickers instrument asset stock "
    "pair 代码 股票代码 证券代码 name",
    "open": "open openprice opening openingprice apertura abertura eroffnung erster eroffnungskurs "
    "ouverture ouv otwarcie откр 开盘 开盘价 始値 시가  pembukaan openprc dlyopen prcod pxopen",
    "high": "high highprice highest max maximo maxima massimo hoch tageshoch haut plushaut "
    "najwyzszy макс 最高 最高价 高値 고가 yuksek tertinggi askhi dlyhigh prchd pxhigh",
    "low": "low lowprice lowest min minimo minima tief tagestief bas plusbas najnizszy мин "
    "最低 最低价 安値 저가 dusuk terendah bidlo dlylow prcld pxlow",
    "close": "close closeprice closelast closing closingprice cierre fechamento chiusura schluss "
    "schlusskurs cloture zamkniecie 收盘 收盘价 終値 종가 last lastprice pxlast ltp ultimo zuletzt "
    "dernier ostatnio цена simdi terakhir settle prc dlyprc prccd prccm price kurs nav",
    "volume": "volume vol totaltradedquantity tottrdqty ttltrdqnty sharestraded volumen wolumen "
    "объем 成交量 出来高 거래량 volumefrom tickvol tickvolume dlyvol cshtrd pxvolume",
    "adj_open": "adjopen adjustedopen",
    "adj_high": "adjhigh adjustedhigh",
    "adj_low": "adjlow adjustedlow",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjcloseprice adjusted",
    "adj_volume": "adjvolume adjustedvolume",
    "adj_factor": "adjfactor 复权因子",
    "adj_divisor": "ajexdi ajexm cfacpr dlycumfacpr",
    "reference": "preclose 前收盘",
    "dividend": "dividend dividends exdividend divcash dividendamount",
    "capital_gain": "capitalgain capitalgains",
    "split": "split splits splitratio splitfactor splitcoefficient",
    "past_split": "stocksplits",
    "series": "series",
    "permno": "permno",
    "trading": "tradestatus 交易状态",
    "suspended": "suspended paused halted",
    "return": "ret return returns dlyret mthret dailyreturn monthlyreturn",
    **{f"{side}_{price}": f"{side}{price} {price}{side}" for side in SIDES for price in PRICES},
    "bid_close": "bidclose closebid bid bidprice pricebid pxbid bidpx",
    "ask_close": "askclose closeask ask askprice priceask pxask askpx offer",
}
CLOSES = {"close", "adj_close", "bid_close", "ask_close", "return"}
"""A bar needs one of these."""
VALUES = {*PRICES, *CLOSES, "volume"}

# Neither kind is read, but neither is an asset.
_LABELS = re.compile("year|quarter|weekday|dayofweek|hour|minute|id|no|sno|row|level0")
_OTHER_FIELDS = re.compile(
    "amount|turnover|(pct|percent|net)?(change|chg)(pct|percent)?|var|vwap|mid|midpoint|spread|count"
    "|trades|transactions|barcount|oi|openint(erest)?|shrout|shares(outstanding)?|units|aum|size"
    "|marketcap|mktcap|totalvolume|quantity|qty|retx|cshoc|trfd|repaired|(bid|ask)(px|s[iz]|vol|q).*"
    "|成交额|涨跌幅|涨跌额|换手率|振幅"
)
_RANKS = {
    heading: (field, rank)
    for field, headings in HEADINGS.items()
    for rank, heading in enumerate(headings.split())
}
_INITIALS = {
    "t": "timestamp", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume",
}  # fmt: skip
_LAST_RANK = 1000
_MOST_INITIALS = 16
"""Among more headings than this, O, H, L and C are tickers."""


@lru_cache(maxsize=50_000)
def plain(heading: str) -> str:
    """A heading without case, accents, punctuation, a leading `1.` or a unit in brackets."""
    text = re.sub(r"^\d\w?\. |(?<=[\w ])[(\[][^()\[\]]*[)\]]\s*$", "", heading.strip()[:200])
    letters = filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", "".join(letters))


def field_of(heading: str) -> str | None:
    return _RANKS.get(plain(heading), (None, 0))[0]


def is_known(heading: str) -> bool:
    return plain(heading) in _RANKS


def is_label(heading: str) -> bool:
    """Whether it heads row numbers, or a part of the date such as the year."""
    return bool(_LABELS.fullmatch(plain(heading)))


def is_other_field(heading: str) -> bool:
    return bool(_OTHER_FIELDS.fullmatch(plain(heading)))


def find_fields(header: Sequence[str], stated: Columns, name: str) -> Fields:
    """For each field, the positions of the columns that may hold it, best first."""
    chosen = {
        field: find_heading(heading, header, name)
        for field, heading in stated.model_dump(exclude_none=True).items()
    }
    keys = [plain(heading) for heading in header]
    by_initial = len(header) < _MOST_INITIALS and set("ohlc") <= set(keys)
    ranked = []
    for position, key in enumerate(keys):
        if position in chosen.values():
            continue
        if key in _RANKS:
            ranked.append((_RANKS[key][1], position, _RANKS[key][0]))
        elif by_initial and key in _INITIALS:
            ranked.append((_LAST_RANK, position, _INITIALS[key]))
        elif re.fullmatch(r"volume(?!ma$)[a-z]{2,6}", key):  # "Volume BTC", not a moving average
            ranked.append((_LAST_RANK, position, "volume"))
    fields: Fields = {}
    for _, position, field in sorted(ranked):
        fields.setdefault(field, []).append(position)
    return fields | {field: [position] for field, position in chosen.items()}


def find_heading(heading: str, header: Sequence[str], name: str) -> int:
    for spelling in (str, str.casefold, plain):
        headings = [spelling(each) for each in header]
        if (wanted := spelling(heading.strip())) and wanted in headings:
            return headings.index(wanted)
    raise TapereaderError(
        f"{name} has no column '{heading}'. {suggest(heading, filter(None, header))}"
    )


def split_heading(heading: str) -> tuple[str, str] | None:
    """The field and symbol of a heading such as `Close_AAPL` or `('AAPL', 'Close')`."""
    text = re.sub(r"""^\(['"](.*)['"], ['"](.*)['"]\)$""", r"\1_\2", heading[:200])
    cuts = [mark.start() for mark in re.finditer(r"[_. :|]", text)]
    leading = [(text[:at], text[at + 1 :]) for at in reversed(cuts)]
    # What follows `Bid` is seldom a symbol, but a word such as `Size`.
    pairs = [pair for pair in leading if field_of(pair[0]) not in ("bid_close", "ask_close")]
    pairs += [(text[at + 1 :], text[:at]) for at in cuts]
    known = [pair for pair in pairs if field_of(pair[0]) not in (None, "return")]
    # In `LOW_Open`, the ticker is the part in capitals.
    best = min(known, key=lambda pair: not pair[1].isupper(), default=None)
    return best and (best[0], best[1].strip())
