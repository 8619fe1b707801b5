"""A user's algorithm or network, in a file of their own or given in Python."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pydantic import Field

from tapereader.agents.algorithms.dqn import DQN
from tapereader.agents.algorithms.eiie import EIIE
from tapereader.agents.algorithms.tilt import Tilt, Tilted
from tapereader.agents.building import algorithm_for
from tapereader.agents.checks import check_learning
from tapereader.agents.decide import decide
from tapereader.agents.loop.seed_group import as_tensors
from tapereader.agents.model import Model
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.parameters import initialise
from tapereader.agents.runtime import tf
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.params.agents import ALGORITHMS, load_algorithm
from tapereader.params.idle import refusals
from tapereader.params.study import Params
from tapereader.tuning.space import search_space
from tests.agents.helpers import Q_AGENTS, brief, built
from tests.markets import market_of, panel_of, planted_closes

ROOT = Path(__file__).parents[2]
MARKET = market_of(panel_of(planted_closes(300, 2)), test="20", features={"window": 3})
ONE = market_of(panel_of(planted_closes(300)), test="20", features={"window": 3})
RULES = """
from tapereader.agents.algorithms.eiie import EIIE
from tapereader.agents.algorithms.on_policy import OnPolicy
from tapereader.agents.networks.base import Network
from tapereader.agents.networks.residual import Residual
from tapereader.agents.runtime import tf


class Scaled(EIIE):
    class Settings(EIIE.Settings):
        scale: float = 2.0

        def search_space(self):
            return super().search_space() | {"scale": (4, 1)}

        def idle(self):
            if not self.scale:
                yield "horizon", "does nothing with `scale: 0`"

    def loss(self, rewards):
        return -self.settings.scale * rewards


class Broken(EIIE):
    def loss(self, rewards):
        return tf.matmul(rewards, rewards)


class Mine(Residual):
    def __call__(self, xp, parameters, x):
        return super().__call__(xp, parameters, x)


class Unfinished(OnPolicy):
    pass


class Hollow(Network):
    pass


class Loose(EIIE):
    class Settings:
        scale: float = 2.0


class Crossed(EIIE):
    class Settings(OnPolicy.Settings):
        pass


def function(rewards):
    return rewards
"""


@pytest.fixture(autouse=True)
def rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rules.py").write_text(RULES)
    return Path("rules.py")


def params_with(**agent):
    return Params.parse({"markets": {"m": {"source": "arch"}}, "agents": {"a": agent}, "runs": {}})


def untrained_model(settings, market=MARKET):
    symbols, folds = TrainingSet.of(market).symbols, market.folds
    declared = algorithm_for(settings, Spaces(3, 1)).policy.parameters(len(symbols))
    starts = initialise(declared, np.random.default_rng(0))
    weights = {name: np.array([[v] * settings.seeds] * len(folds)) for name, v in starts.items()}
    return Model(settings, symbols, market.features, folds, weights, {}, (0.01,) * len(folds))


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"algorithm": "rules.py:function"}, "function is not a subclass of .*Algorithm"),
        ({"algorithm": "rules.py:Mine"}, "Mine is not a subclass of .*Algorithm"),
        ({"algorithm": "rules.py:Unfinished"}, "Unfinished must define `learn`"),
        ({"algorithm": "rules.py:Loose"}, "needs `Settings` that subclass"),
        ({"algorithm": "rules.py:Crossed"}, "needs `Settings` that subclass"),
        ({"algorithm": "rules.py:Scaled", "scal": 1}, "Did you mean 'scale'"),
        ({"algorithm": "eiie", "network": "gur"}, "network 'gur' is not known. Did you mean 'gru'"),
        ({"algorithm": "eiie", "network": "rules.py:Scaled"}, "not a subclass of .*Network"),
        ({"algorithm": "eiie", "network": "rules.py:Hollow"}, "define `__call__`, `parameters`"),
        ({"algorithm": "dqn", "network": "gru", "normalise": True}, "nothing with `network: gru`"),
    ],
)
def test_a_wrong_object_is_refused_with_the_params(agent, message):
    with pytest.raises(TapereaderError, match=f"agents.a.*{message}"):
        params_with(**agent)


def test_settings_bring_their_plugins_idle_keys_and_search_space():
    settings = brief("rules.py:Scaled", network="gru")
    assert settings.plugins == ["rules.py:Scaled", "tapereader.agents.networks.gru:GRU"]
    assert search_space(settings)["scale"] == [1, 2, 4]
    assert "`horizon` does nothing" in refusals(brief("rules.py:Scaled", scale=0, horizon=2))[0]


def test_an_edited_file_is_used_with_settings_made_before(rules):
    settings = brief("rules.py:Scaled")
    assert algorithm_for(settings, Spaces(3, 1)).loss(1.0) == -2
    rules.write_text(RULES.replace("return -self", "return +self").replace("= 2.0", "= 3.0"))
    assert algorithm_for(settings, Spaces(3, 1)).loss(1.0) == 3


def test_only_built_in_code_keeps_its_compiled_loop():
    """A notebook's class may read a global that has changed since the loop was traced."""

    class Mine(DQN):
        pass

    assert built("dqn") is built("dqn")
    assert built(Mine) is not built(Mine)


def test_an_error_in_tracing_shows_the_users_line():
    with pytest.raises(TapereaderError) as caught:
        train(brief("rules.py:Broken", horizon=1), TrainingSet.of(MARKET))
    assert 'File "rules.py", line 26, in loss\n    return tf.matmul(rewards' in str(caught.value)
    assert "tapereader/" not in str(caught.value)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda rewards: -tf.reduce_mean(rewards), "Reduce only the last axis"),
        (lambda rewards: None, "gave something that could not be used"),
    ],
)
def test_a_loss_that_cannot_teach_is_refused(loss, message):
    class Mine(EIIE):
        def loss(self, rewards):
            return loss(rewards)

    with pytest.raises(TapereaderError, match=message):
        train(brief(Mine, horizon=1), TrainingSet.of(MARKET))


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda rewards: -rewards / tf.math.reduce_std(rewards), "depends on the other seeds"),
        (lambda rewards: -rewards * tf.random.uniform(rewards.shape), "or on chance"),
        (lambda rewards: tf.sqrt(rewards), "NaN or infinite"),
    ],
)
def test_a_loss_that_mixes_seeds_or_has_no_finite_gradient_is_refused(loss, message):
    class Mine(EIIE):
        def loss(self, rewards):
            return loss(rewards)

    with pytest.raises(TapereaderError, match=f"^Mine: .*{message}"):
        train(brief(Mine, horizon=1), TrainingSet.of(MARKET))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_built_in_step_passes_the_check_of_a_users(name):
    class Mine(load_algorithm(name)):
        pass

    prices = TrainingSet.of(ONE if name in Q_AGENTS else MARKET)
    short = {"horizon": 2} if "horizon" in Mine.Settings.model_fields else {}
    algorithm = built(Mine, bars=3, **short)
    check_learning(algorithm, as_tensors(algorithm.task(prices, prices.folds[0]).world))


def test_a_target_that_would_broadcast_over_the_seeds_is_refused():
    class Mine(DQN):
        def next_value(self, target_q_t, online_q_t):
            return tf.reduce_max(target_q_t, axis=1, keepdims=True)

    with pytest.raises(TapereaderError, match="without keepdims"):
        train(brief(Mine), TrainingSet.of(ONE))


class ReadsTheTape(EIIE):
    class Policy(EIIE.Policy):
        def rollout(self, parameters, scores, held, known, tape):
            rises = (tape.to_fill * tape.to_close > 1).T
            return super().rollout(parameters, scores + rises, held, known, tape)


class CentresItsValues(DQN):
    class Policy(DQN.Policy):
        def greedy(self, values, known):
            return super().greedy(100 * (values - values.mean(axis=0)), known)


class ScoresTomorrow(EIIE):
    def test_scores(self, parameters, prices, fold, bars):
        return np.roll(super().test_scores(parameters, prices, fold, bars), -1, axis=2)


@pytest.mark.parametrize("kind", [ReadsTheTape, CentresItsValues, ScoresTomorrow])
def test_decisions_that_depend_on_later_bars_are_refused(kind):
    market = ONE if kind.Settings.single_asset else MARKET
    with pytest.raises(TapereaderError, match=r"looks ahead.*weights for 2001-0\d-\d\d change"):
        decide(untrained_model(brief(kind), market), market)


def choosing(base, change):
    class Mine(base):
        class Policy(base.Policy):
            def choose(self, parameters, scores, held, known):
                return change(super().choose(parameters, scores, held, known))

    return brief(Mine)


@pytest.mark.parametrize("base", [DQN, Tilt])
def test_a_policys_own_choice_is_traded_through_folds_halts_and_listings(base):
    closes = planted_closes(300, 1 if base is DQN else 3)
    closes[270:272, 0] = closes[:285, 1:2] = np.nan
    market = market_of(panel_of(closes), "40", {"window": 3}, {"folds": 2})
    plain, same, halved = (
        decide(untrained_model(settings, market), market).by_seed
        for settings in (brief(base), choosing(base, np.copy), choosing(base, lambda w: w / 2))
    )
    np.testing.assert_array_equal(same, plain)
    assert np.nanmax(np.abs(halved)) <= 0.5 < np.nanmax(np.abs(plain).sum(axis=2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights + 1, "for 2001-01-29 add up to more than 1"),
        (lambda weights: -weights, "negative in a long-only market"),
        (lambda weights: weights * [1, np.nan], "NaN for only some assets"),
        (lambda weights: weights[0], "must give the shape of `held`"),
    ],
)
def test_weights_that_may_not_be_traded_are_refused(change, message):
    with pytest.raises(TapereaderError, match=message):
        decide(untrained_model(choosing(EIIE, change)), MARKET)


def test_a_step_may_build_the_users_network_and_annotations_need_not_exist(rules):
    """Training's threads load it while the main one is running the same file."""
    rules.write_text(
        RULES
        + """
class Annotated(Mine):
    device: OnlyForTypeCheckers = None


class Builds(EIIE):
    def start(self, rng, world: OnlyForTypeCheckers):
        self.Policy(self.settings, self.spaces)
        return super().start(rng, world)
"""
    )
    settings = brief("rules.py:Builds", network="rules.py:Annotated", seeds=1, horizon=1)
    assert train(settings, TrainingSet.of(MARKET)).weights


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def idle(self): yield self.nope", r'"own.py", line 5, in idle'),
        ("def search_space(self): return self.nope", "line 5, in search_space"),
        ("def model_post_init(self, _): self.nope", "line 5, in model_post_init"),
        ("def search_space(self): return {'width': 3}", "give `width` a list of values"),
        ("size: Unknown = 1", "needs a type that params.yaml can hold.*Unknown"),
        ("call: typing.Callable = print", "needs a type that params.yaml can hold"),
    ],
)
def test_a_mistake_in_settings_is_explained(body, message):
    head = (
        "import typing\nfrom rules import EIIE\nclass Own(EIIE):\n class Settings(EIIE.Settings):"
    )
    Path("own.py").write_text(f"{head}\n  {body}\n")
    with pytest.raises(TapereaderError, match=message):
        search_space(brief("own.py:Own"))


def test_settings_of_any_plain_type_are_searched_and_saved():
    class Mine(EIIE):
        class Settings(EIIE.Settings):
            cap: float | None = None
            lags: list[int] = Field([2])
            table: Path = Path("a.csv")

            def search_space(self):
                return {"cap": (1, 2), "lags": ([3], [1], [2])}

    settings = brief(Mine)
    assert search_space(settings) == {"cap": [1, 2, None], "lags": [[1], [2], [3]]}
    untrained_model(settings).save("model.npz")
    assert Model.load("model.npz").settings.table == Path("a.csv")


def test_an_anchor_that_looks_ahead_is_refused():
    class Hindsight(Tilt):
        class Policy(Tilted):
            def anchor(self, log_closes, listed):
                return listed * (log_closes[-1] > log_closes) / listed.shape[1]

    with pytest.raises(TapereaderError, match="anchor looks ahead"):
        train(brief(Hindsight), TrainingSet.of(MARKET))


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("xp, parameters, x) + missing", r"line 31, in __call__(?s:.*)NameError"),
        ("xp, parameters, x - x.mean(axis=2, keepdims=True))", "would leak"),
    ],
)
def test_a_network_edited_after_training_is_checked_before_it_decides(rules, ending, message):
    model = untrained_model(brief("eiie", network="rules.py:Mine"))
    assert np.isfinite(decide(model, MARKET).averaged).all()
    rules.write_text(RULES.replace("__call__(xp, parameters, x)", f"__call__({ending}"))
    with pytest.raises(TapereaderError, match=message):
        decide(model, MARKET)


def test_weights_of_another_shape_are_refused():
    model = replace(untrained_model(brief("eiie")), settings=brief("eiie", width=3))
    with pytest.raises(TapereaderError, match="Train it again"):
        decide(model, MARKET)


def test_another_process_reads_params_and_decides_without_tensorflow():
    settings = brief("rules.py:Scaled", network="rules.py:Mine", scale=5)
    untrained_model(settings).save("model.npz")
    Path("sent").write_bytes(pickle.dumps(settings))  # as Dask sends a trial
    script = f"""
import pickle, sys
from pathlib import Path
from tapereader.params.study import load_params
load_params(Path({str(ROOT / "params.yaml")!r}))
assert pickle.loads(Path("sent").read_bytes()).scale == 5
assert not {{"pandas", "tensorflow"}} & sys.modules.keys()
from tapereader.agents.checks import check_learning
from tapereader.agents.decide import decide
from tapereader.agents.loop.seed_group import as_tensors
from tapereader.agents.model import Model
from tests.markets import *
market = market_of(panel_of(planted_closes(300, 2)), test="20", features={{"window": 3}})
assert decide(Model.load("model.npz"), market).averaged.shape == (20, 2)
assert "tensorflow" not in sys.modules
"""
    paths = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": paths}
    )
