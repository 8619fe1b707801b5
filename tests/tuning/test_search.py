import math
import pickle

import numpy as np
import pytest

from tapereader.params.agents import ALGORITHMS, choose_settings
from tapereader.tuning.logbook import Logbook, search_key
from tapereader.tuning.overfitting import block_sums
from tapereader.tuning.search import changes, search, winner
from tapereader.tuning.space import search_space
from tapereader.tuning.trial import Score, rehearsal, run_trial
from tests.markets import market_of, panel_of, planted_closes

DQN = choose_settings({"algorithm": "dqn", "learning_rate": 0.0007})
CLOSES = planted_closes(1500)


def walk_forward(closes):
    return market_of(panel_of(closes), test="300", split={"folds": 3}, fill="close")


MARKET = walk_forward(CLOSES)


def bowl(_, due):
    """In place of training: best at a discount of 0.5 and a sparsity of 0.1."""
    for settings in due:
        sharpe = -abs(settings.discount - 0.5) - 3 * abs(settings.sparsity - 0.1)
        returns = np.random.default_rng(settings.steps).normal(sharpe, 1, 64)
        failed = Score(None, [], "It diverged.")
        yield (
            failed if settings.learning_rate > 2e-3 else Score(sharpe, block_sums(returns).tolist())
        )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_rung_is_a_valid_setting(algorithm):
    start = choose_settings({"algorithm": algorithm})
    ladders = search_space(start)
    assert {"learning_rate", "steps"} < ladders.keys()
    for name, values in ladders.items():
        assert getattr(start, name) in values
        for value in values:
            assert getattr(choose_settings({"algorithm": algorithm, name: value}), name) == value


def test_starts_from_the_present_settings_and_climbs_past_failures():
    trials = list(search(MARKET, DQN, 32, executor=bowl))
    sharpes = [-math.inf if t.score.fault else t.score.sharpe for t in trials]
    assert trials[0].settings == DQN
    assert len({trial.settings for trial in trials}) == 32
    assert -math.inf in sharpes
    assert np.median(sharpes[16:]) > np.median(sharpes[:8])
    assert changes(DQN, winner(trials).settings)["discount"] == 0.5


@pytest.mark.parametrize("stopped_after", [1, 4, 10])
def test_resumes_from_disk_as_if_never_stopped(tmp_path, stopped_after):
    logbook = Logbook(tmp_path, "dqn")
    logbook.save("key", list(search(MARKET, DQN, stopped_after, executor=bowl)))
    done = logbook.load("key")
    resumed = [*done, *search(MARKET, DQN, 14, done=done, executor=bowl)]
    assert resumed == list(search(MARKET, DQN, 14, executor=bowl))
    assert resumed != list(search(MARKET, DQN, 14, seed=1, executor=bowl))


def test_older_searches_still_count_as_tried(tmp_path):
    logbook, searches = Logbook(tmp_path, "dqn"), {}
    for seed in (0, 1):
        searches[seed] = list(search(MARKET, DQN, 6, seed, executor=bowl))
        summary = logbook.save(search_key(MARKET, DQN, seed, "code"), searches[seed])
    scored = [t.score.sharpe for trials in searches.values() for t in trials if not t.score.fault]
    assert sorted(summary.validation_sharpes) == sorted(scored)
    assert 0 <= summary.overfitting_probability <= 1
    assert list(tmp_path.glob("*.json")) == [logbook.summary]


def test_a_search_is_named_by_what_it_may_know():
    def key(closes, start=DQN, code="code"):
        return search_key(walk_forward(closes), start, 0, code)

    last_known, first_tested = (np.arange(1500)[:, None] >= bar for bar in (1199, 1200))
    assert key(CLOSES) == key(CLOSES * (1 + first_tested / 10)) == key(CLOSES / 3)
    assert key(CLOSES) != key(CLOSES * (1 + last_known / 10))
    assert key(CLOSES) != key(CLOSES, code="newer")
    assert key(CLOSES) != key(CLOSES, DQN.model_copy(update={"seeds": 3}))


def test_trials_are_scored_on_bars_that_chose_no_checkpoint():
    first, market = MARKET.folds[0], rehearsal(MARKET)
    (fold,) = market.folds
    assert market.test == first.validation
    assert [*fold.train, *fold.validation] == list(first.train)


TINY = choose_settings({"algorithm": "dqn", "seeds": 2, "steps": 100, "learning_rate": 0.01})


def test_test_period_prices_change_no_trial_and_no_tuned_setting():
    def elsewhere(function, due):
        """As a worker in another process gets its task."""
        sent.append(pickle.dumps(function))
        return map(pickle.loads(sent[-1]), due)

    sent, other = [], CLOSES.copy()
    other[1200:] = planted_closes(300, phi=-0.3, seed=1)
    ours, theirs = (
        list(search(walk_forward(closes), TINY, 2, executor=elsewhere))
        for closes in (CLOSES, other)
    )
    assert sent[0] == sent[1]
    assert ours == theirs
    assert ours[0].score.sharpe > 1
    assert ours[0].score != ours[1].score


def test_divergence_is_a_failed_trial():
    score = run_trial(rehearsal(MARKET), TINY.model_copy(update={"learning_rate": 1e9}))
    assert score.sharpe is None
    assert "diverged" in score.fault
