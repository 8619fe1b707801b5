import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from docs.papers import page
from docs.papers.__main__ import write_page
from docs.papers.claims import TOPICS
from docs.papers.judge import above, mostly
from docs.papers.runs import Runs
from tapereader.errors import TapereaderError
from tapereader.evaluation.assess import assess_cartpole
from tapereader.evaluation.results import CartPole, Results
from tapereader.evaluation.seeds import spread
from tapereader.params.study import load_document, load_params, save_document
from tapereader.pipeline import paths
from tapereader.storage import read_json, replacing, write_json
from tests.evaluation.scripted import assess, constant, model_of
from tests.markets import market_of, panel_of, planted_closes

STUDY = Path(__file__).parents[1] / "src/tapereader/templates/studies/papers.yaml"
PARAMS = load_params(STUDY)
SEEDS = np.arange(1.0, 11)


@pytest.mark.parametrize(
    ("against", "verdict"),
    [
        # In the published table, ten pairs are significant up to a rank sum of 8.
        ([8], "holds"),
        ([1, 3, 4], "holds"),
        ([9], "cannot tell"),
        ([1, 2, 3, 4, 5, 6, 7, 8, 10], "cannot tell"),
        ([1, 2, 3, 4, 5, 6, 7, 9, 10], "does not hold"),
    ],
)
def test_one_agent_against_another(against, verdict):
    gaps = np.where(np.isin(SEEDS, against), -SEEDS, SEEDS)
    assert above(100 * SEEDS + gaps, 100 * SEEDS) == (verdict, 10 - len(against), len(against))


def test_ties_and_a_few_seeds_decide_nothing():
    assert above(SEEDS, SEEDS) == ("cannot tell", 0, 0)
    assert above(SEEDS[:5] * 2, SEEDS).verdict == "cannot tell"
    assert mostly(np.ones(5, bool)).verdict == "cannot tell"


def test_a_figure_needs_nine_seeds_of_ten():
    verdicts = [mostly(count >= SEEDS).verdict for count in range(11)]
    assert verdicts == ["does not hold"] * 2 + ["cannot tell"] * 7 + ["holds"] * 2


def test_the_one_share_reward_is_the_position_times_the_change_in_price():
    market = market_of(
        panel_of([*planted_closes(100)[:, 0], 50, 55, 52, 60]), "4", fill="close", cost=0
    )
    account = market.simulate(np.array([[1.0], [-1.0], [0.0], [0.0]]))
    assert page.one_share_reward(account.wealth, np.array([50, 55, 52, 60])) == pytest.approx(5 + 3)


@cache
def scored(assets):
    market = market_of(panel_of(planted_closes(160, assets, phi=0)), "20")
    return assess(market, {"any": constant(market, *[1 / assets] * assets)})


def as_the_papers_say(market, algorithm):
    """Made-up profits, in the order that the papers report."""
    if market.startswith(("amd", "high")):
        return {"dqn": 0.1, "double_dqn": 0.2, "pg": 0.1, "ddpg": 0.2, "ppo": -0.5}[algorithm]
    order = {"dqn": 0.3, "dueling_dqn": 0.2, "double_dqn": 0.1, "pg": 0.2, "ddpg": 0.1}
    return order.get(algorithm, -0.5)


def made_up(sign):
    """Results in which every claim is true or, with a sign of -1, false."""
    results = {}
    for market, settings in PARAMS.markets.items():
        agents = {run.agent: PARAMS.agents[run.agent] for run in PARAMS.runs_on(market).values()}
        if not settings.has_prices:
            trained = {name: cartpole_agent(agent, sign) for name, agent in agents.items()}
            results[market] = Results(scores=CartPole(agents=trained))
            continue
        scores = scored(max(1, len(settings.symbols)))
        traders = {name: trader(scores, market, agent, sign) for name, agent in agents.items()}
        results[market] = Results(scores=scores.model_copy(update={"agents": traders}))
    return results


def trader(scores, market, settings, sign):
    history = model_of(10).history
    excess = sign * (2 if settings.algorithm == "dqn" else 1)
    profit = sign * as_the_papers_say(market, settings.algorithm) * (1 + SEEDS / 10)
    update = {
        "settings": settings.model_dump(mode="json"),
        "seed_wealth": spread(10_000 * (1 + profit)),
        "history": history | {"q_predicted": history["q_realised"] * (1 + excess)},
    }
    return scores.agents["any"].model_copy(update=update)


def cartpole_agent(settings, sign):
    best = {"dqn": 460, "double_dqn": 383, "dueling_dqn": 500}[settings.algorithm]
    best -= 100 * (settings.exploration == "greedy")
    episodes = np.full((10, 5), best if sign > 0 else 600 - best)
    return assess_cartpole(replace(model_of(10), settings=settings), episodes)


@pytest.mark.parametrize(("sign", "verdict"), [(1, "holds"), (-1, "does not hold")])
def test_every_verdict_follows_the_results(sign, verdict):
    runs = Runs(PARAMS, made_up(sign))
    verdicts = {claim.text: claim.ruling.verdict for topic in TOPICS for claim in topic(runs)}
    assert len(verdicts) == 37
    assert verdicts == dict.fromkeys(verdicts, verdict)


def test_the_command_writes_the_page_its_figures_and_the_headline(tmp_path, monkeypatch):
    (study := tmp_path / "study").mkdir()
    monkeypatch.chdir(study)
    Path("params.yaml").write_bytes(STUDY.read_bytes())
    with pytest.raises(TapereaderError, match="dvc repro"):
        write_page(study, tmp_path)
    for market, results in made_up(1).items():
        results.save(paths.results(market))
    scored = {
        f"evaluate@{name}": {"params": {"params.yaml": {f"markets.{name}": market}}}
        for name, market in load_document()["markets"].items()
    }
    write_json(Path("dvc.lock"), {"stages": scored})
    days = pd.date_range("2000-01-03", periods=160)
    with replacing(paths.clean("google")) as draft:
        bars = {"timestamp": days, "symbol": "GOOG", "close": np.arange(1.0, 161)}
        pd.DataFrame(bars).to_parquet(draft)
    monkeypatch.chdir(tmp_path)
    readme = Path("README.md")
    readme.write_text("Before\n<!-- papers -->\nStale\n<!-- papers -->\nAfter\n")

    write_page(Path("study"), Path())

    text = Path("docs/papers.md").read_text()
    assert text.count("| **holds** |") == 37
    assert "| +46.5% (+33.0% to +60.0%) | +15.5% (+11.0% to +20.0%) | 10:0 |" in text
    assert "from $1.00 to $140.00" in text
    figures = {f"papers/{path.name}" for path in Path("docs/papers").iterdir()}
    assert set(re.findall(r"\]\((\S+\.png)\)", text)) == figures
    before, headline, after = readme.read_text().split(page.MARKER)
    assert (before, after) == ("Before\n", "\nAfter\n")
    assert headline in text
    assert "37 checks with 10 seeds each" in headline

    monkeypatch.chdir(study)
    edited = load_document()
    edited["markets"]["bull"]["cost"] = 0.01
    save_document(edited)
    with pytest.raises(TapereaderError, match="'bull' has no results for its settings"):
        write_page(study, tmp_path)


def test_missing_and_stale_results_are_refused():
    results = made_up(1)
    with pytest.raises(TapereaderError, match="the market 'amd'"):
        page.headline(Runs(PARAMS, {"shanghai": results["shanghai"]}))
    edited = PARAMS.agents | {"pg": PARAMS.agents["pg"].model_copy(update={"steps": 1})}
    with pytest.raises(TapereaderError, match="'pg' was trained with other settings"):
        page.headline(Runs(PARAMS.model_copy(update={"agents": edited}), results))
    with pytest.raises(TapereaderError, match="between two lines"):
        page.with_headline("No markers", "text")


def test_the_study_pins_the_published_files(shared_data):
    published = {(f["url"], f["sha256"]) for f in read_json(shared_data / "papers-sources.json")}
    pinned = {(f.url, f.sha256) for market in PARAMS.markets.values() for f in market.files}
    assert pinned == published
