"""A user's algorithm or network, in a file of their own or given in Python."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tapereader.agents.algorithms.dqn import DQN
from tapereader.agents.algorithms.eiie import EIIE
from tapereader.agents.algorithms.tilt import Tilt, Tilted
from tapereader.agents.building import algorithm_for
from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.parameters import initialise
from tapereader.agents.runtime import tf
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.params.idle import refusals
from tapereader.params.study import Params
from tapereader.tuning.space import search_space
from tests.agents.helpers import brief, built
from tests.markets import market_of, panel_of, planted_closes

ROOT = Path(__file__).parents[2]
MARKET = market_of(panel_of(planted_closes(300, 2)), test="20", features={"window": 3})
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


def untrained_model(settings):
    declared = algorithm_for(settings, Spaces(3, 1)).policy.parameters(2)
    starts = initialise(declared, np.random.default_rng(0))
    weights = {name: np.array([[values] * settings.seeds]) for name, values in starts.items()}
    return Model(
        settings, MARKET.panel.symbols, MARKET.features, MARKET.folds, weights, {}, (0.01,)
    )


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"algorithm": "rules.py:function"}, "function is not a subclass of .*Algorithm"),
        ({"algorithm": "rules.py:Mine"}, "Mine is not a subclass of .*Algorithm"),
        ({"algorithm": "rules.py:Unfinished"}, "Unfinished must define `learn`"),
        ({"algorithm": "rules.py:Loose"}, "needs `Settings` that subclass"),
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
from tapereader.agents.decide import decide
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
