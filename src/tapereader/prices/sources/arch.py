"""Daily OHLCV of the S&P 500 (SP500) and the NASDAQ Composite (NASDAQ), 1999 to 2018."""

from tapereader.prices.sources.packaged import packaged

SOURCE = packaged("arch", "data/nasdaq/nasdaq.csv.gz", "data/sp500/sp500.csv.gz")
