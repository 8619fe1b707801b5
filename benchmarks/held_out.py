"""The same comparison on periods that played no part in choosing any default."""

from benchmarks.development import compare, nyse, shanghai


def measure():
    panels = {f"Shanghai {year}": (shanghai(year), "next_average") for year in (2016, 2017, 2018)}
    return compare(panels | {"NYSE(O)": (nyse(), "close")})
