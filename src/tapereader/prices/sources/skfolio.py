"""Adjusted daily closes of 20 US stocks, 1990 to 2022. All are companies that survived."""

from tapereader.prices.sources.packaged import packaged

SOURCE = packaged("skfolio", "datasets/data/sp500_dataset.csv.gz")
