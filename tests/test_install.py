"""The wheel, used outside the checkout. `make bench ONLY=resilience` tries clean installs."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hatchling.build import build_sdist, build_wheel

from tests.flows.warm_shell import warm_shell
from tests.flows.world import attempt, contents, run, stages_run
from tests.markets import planted_closes

CHECKOUT = Path(__file__).parents[1]
PARAMS = """
markets:
  pair: {source: file, path: prices.csv, test: "2020-10-01", baselines: [cash],
         features: {functions: ["rules.py:drift"]}}
  other: {source: file, path: prices.csv, test: "2020-10-01", baselines: [cash]}
agents:
  mine: {rule: "rules.py:momentum", lookback: 10}
  sheet: {weights: weights.csv}
  pg: {algorithm: pg, seeds: 1, steps: 4, iterations: 1}
runs:
  pair-mine: {market: pair, agent: mine}
  pair-pg: {market: pair, agent: pg}
  other-sheet: {market: other, agent: sheet}
"""
RULES = """
from sizing import SHARE

def momentum(prices, lookback=20):
    return (prices["close"].pct_change(lookback) > 0) * SHARE

def drift(prices):
    return prices["close"].pct_change(5)
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """Built from the sdist, as installers do."""
    folder = tmp_path_factory.mktemp("wheel")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(CHECKOUT)
        shutil.unpack_archive(sdist := folder / build_sdist(str(folder)), folder, filter="data")
        patch.chdir(folder / sdist.name.removesuffix(".tar.gz"))
        zipfile.ZipFile(folder / build_wheel(str(folder))).extractall(folder / "site")
    return folder / "site"


def python(site, folder, *arguments):
    return run(folder, sys.executable, *arguments, env=os.environ | {"PYTHONPATH": str(site)})


def tapereader(site, folder, *arguments):
    script = (
        f"from tapereader import cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"
    )
    return python(site, folder, "-c", script, *arguments)


@pytest.fixture(scope="module")
def study(unpacked):
    tapereader(unpacked, unpacked.parent, "init", "study")
    return unpacked.parent / "study"


def test_init_from_the_wheel_gives_the_checkouts_own_study(unpacked, study):
    """The checkout is a study too."""
    default = unpacked / "tapereader/templates/studies/default.yaml"
    assert default.read_bytes() == (CHECKOUT / "params.yaml").read_bytes()
    for name in ("dvc.yaml", "prefect.yaml", ".dvc/plots/wealth_plot.json"):
        assert (study / name).read_bytes() == (CHECKOUT / name).read_bytes()
    assert (unpacked / "tapereader/report/assets/page.html").is_file()
    assert not any(path.is_symlink() for path in (CHECKOUT / "src").rglob("*"))


def test_an_upgrade_makes_stale_only_the_stages_that_run_the_changed_code(
    unpacked, study, tmp_path
):
    site = Path(shutil.copytree(unpacked, tmp_path / "site"))

    def fingerprints():
        tapereader(site, study, "stage", "prepare")
        return contents(study / "data/fingerprints", "").items()

    before = fingerprints()
    for name in ("agents/ppo.py", "signals/forward.py", "flows/update.py"):
        with (site / "tapereader" / name).open("a") as file:
            file.write("NEW = 1\n")
    changed = {name for name, _ in fingerprints() - before}
    assert changed == {
        "train/high_volatility-ppo.json",
        "signals.json",
        "all.json",
    }


def test_a_users_own_files_run_to_the_report_and_an_edit_redoes_only_what_uses_it(
    unpacked, tmp_path, monkeypatch
):
    def redone(file="", old="", new=""):
        if file:
            Path(file).write_text(Path(file).read_text().replace(old, new))
        return set(stages_run(run(tmp_path, "dvc", "repro"))) - {"prepare", "signals", "report"}

    def wealth():
        metrics = json.loads(Path("reports/metrics.json").read_text())
        names = {"mine": "pair", "pg": "pair", "sheet": "other"}
        return {(name, metrics[market][name]["final_wealth"]) for name, market in names.items()}

    def moved_by(*edit):
        before = wealth()
        return redone(*edit), {name for name, _ in wealth() - before}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(unpacked))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    tapereader(unpacked, tmp_path, "init", ".")
    days = pd.bdate_range("2020-01-01", periods=240, name="date")
    pd.DataFrame(planted_closes(240, 2), days, ["A", "B"]).to_csv("prices.csv")
    Path("params.yaml").write_text(PARAMS)
    Path("rules.py").write_text(RULES)
    Path("sizing.py").write_text("SHARE = 0.5\n")
    Path("weights.csv").write_text("timestamp,A,B\n2020-10-01,0.2,0.3\n")

    with warm_shell() as shell:
        monkeypatch.setenv("SHELL", shell)
        assert {"train@pair-pg", "evaluate@other"} < redone()
        assert moved_by("rules.py", "> 0", "< 0") == ({"evaluate@pair"}, {"mine"})
        assert moved_by("weights.csv", "0.2", "0.6") == ({"evaluate@other"}, {"sheet"})

        Path("sizing.py").write_text("SHARE = 0.4\n")
        assert "since `evaluate@pair` ran" in attempt(tmp_path, "tapereader", "signal").stdout

        Path("sizing.py").write_text("SHARE = 0.5\n")
        stages, moved = moved_by("rules.py", "pct_change(5)", "pct_change(3)")
        assert stages == {"features", "split", "train@pair-mine", "train@pair-pg", "evaluate@pair"}
        assert moved == {"pg"}
    assert not list(tmp_path.rglob("__pycache__"))
