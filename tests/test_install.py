"""The wheel, used outside the checkout. `make bench ONLY=resilience` tries clean installs."""

import json
import os
import shutil
import sys
import warnings
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hatchling.build import build_sdist, build_wheel

from tapereader import compare, load_study
from tapereader.errors import TapereaderError
from tapereader.params.document import read_values
from tests.agents.helpers import play
from tests.documents import blocks
from tests.flows.warm_shell import warm_shell
from tests.flows.world import attempt, contents, run, stages_run
from tests.markets import planted_closes

CHECKOUT = Path(__file__).parents[1]
PARAMS = """
markets:
  pair: {source: file, path: prices.csv, test: "2020-10-01", baselines: [cash],
         features: {functions: ["rules.py:stretch"]}}
  other: {source: file, path: prices.csv, test: "2020-10-01", baselines: [cash]}
agents:
  mine: {rule: "rules.py:momentum", lookback: 10}
  sheet: {weights: weights.csv}
  own: {algorithm: "rules.py:Cautious", network: "rules.py:Gated", seeds: 2, steps: 4}
  olmar: {rule: olmar}
runs:
  pair-mine: {market: pair, agent: mine}
  pair-own: {market: pair, agent: own}
  other-olmar: {market: other, agent: olmar}
  other-sheet: {market: other, agent: sheet}
"""
RULES = "\n".join(
    [
        "from sizing import SHARE",
        "def momentum(prices, lookback=20):",
        "    return (prices['close'].pct_change(lookback) > 0) * SHARE",
        *(blocks(f"{page}.md", "python")[0] for page in ("features", "networks", "algorithms")),
    ]
)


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
    for name in ("agents/algorithms/ppo.py", "signals/forward.py", "flows/update.py"):
        with (site / "tapereader" / name).open("a") as file:
            file.write("NEW = 1\n")
    changed = {name for name, _ in fingerprints() - before}
    assert changed == {
        "train/high_volatility-ppo.json",
        "evaluate/high_volatility.json",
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
        names = {"mine": "pair", "own": "pair", "sheet": "other"}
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
        monkeypatch.setenv("SHELL", str(shell / "shell"))
        assert {"train@pair-own", "evaluate@other"} < redone()
        assert_python_agrees_with_the_study()
        assert moved_by("rules.py", "> 0", "< 0") == ({"evaluate@pair"}, {"mine"})
        assert moved_by("weights.csv", "0.2", "0.6") == ({"evaluate@other"}, {"sheet"})

        Path("sizing.py").write_text("SHARE = 0.4\n")
        assert "since `evaluate@pair` ran" in attempt(tmp_path, "tapereader", "signal").stdout
        with pytest.warns(UserWarning, match="out of date"):
            assert load_study(market="pair").table.loc["mine", "exposure"] > 0

        Path("sizing.py").write_text("SHARE = 0.5\n")
        stages, moved = moved_by("rules.py", "rolling(50)", "rolling(10)")
        assert stages == {"features", "split", "train@pair-mine", "train@pair-own", "evaluate@pair"}
        assert moved == {"own"}
        stages, moved = moved_by("rules.py", "xp.sigmoid", "xp.tanh")
        assert (stages, moved) == ({"train@pair-own", "evaluate@pair"}, {"own"})
    assert not list(tmp_path.rglob("__pycache__"))

    shutil.copyfile("data/decisions/other/cash.csv", "data/decisions/other/sheet.csv")
    with pytest.raises(TapereaderError, match="not all from one run"):
        load_study()


def assert_python_agrees_with_the_study():
    params, metrics = (
        read_values(Path("params.yaml")),
        json.loads(Path("reports/metrics.json").read_text()),
    )
    with warnings.catch_warnings(action="error", category=UserWarning):
        study = load_study(".")
    assert set(study.table.index) == {(m, name) for m in metrics for name in metrics[m]}
    assert {"mine", "own", "sheet", "olmar"} < set(pd.read_csv("reports/signals.csv")["strategy"])
    for name, market in params["markets"].items():
        agents = [run["agent"] for run in params["runs"].values() if run["market"] == name]
        strategies = {agent: params["agents"][agent] for agent in agents}
        result = compare("prices.csv", strategies, progress=False, **market)
        pd.testing.assert_frame_equal(result.table, study[name].table, check_exact=True)
        pd.testing.assert_frame_equal(result.wealth, study[name].wealth)
        for agent in agents:
            figures = pd.json_normalize(metrics[name][agent]).iloc[0].to_dict()
            assert result.table.loc[agent, list(figures)].to_dict() == figures
    agent, decided = study.agents["pair"]["own"], study.decisions["pair"]["own"]
    played = play(agent, agent.environment("prices.csv"), informed=False)
    pd.testing.assert_frame_equal(played, decided[:-1], atol=1e-5)
