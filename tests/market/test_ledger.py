import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.market import ledger
from tapereader.market.ops import FLOATS, NUMPY
from tapereader.market.tape import Tape, make_tape
from tests.market.scenes import scenes

COST = 0.01
FLAT = Tape(1.0, 1.0, COST)


def row(*values):
    return np.array(values, float)


def barred(no_buy, no_sell):
    return Tape(1.0, 1.0, COST, no_buy=np.array(no_buy, bool), no_sell=np.array(no_sell, bool))


@pytest.mark.parametrize("bar", [FLAT, barred([0, 0], [0, 0])])
@pytest.mark.parametrize("keep", [None, np.array([False])])
@pytest.mark.parametrize(
    ("held", "target", "left"),
    [
        ((0, 0), (1, 0), 1 - COST),
        ((1, 0), (0, 0), 1 - COST),
        ((1, 0), (0, 1), (1 - COST) ** 2),
        ((0.3, 0.6), (0.3, 0.6), 1),
    ],
)
def test_the_cost_cases(held, target, left, keep, bar):
    step = ledger.step(NUMPY, row(*held), row(*target), keep, bar)
    assert step.growth == pytest.approx(left, abs=1e-15)
    assert step.weights == pytest.approx(target)


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 500]), st.sampled_from([2.5e-4, 0.01, 0.3]))
def test_the_remainder_is_jiangs_fixed_point(seed, assets, c):
    rng = np.random.default_rng(seed)
    held, other = rng.dirichlet(np.full(assets + 1, 0.5), 2)
    # Small trades are the hard ones: costs then decide which assets are bought.
    target = held + (other - held) * rng.choice([1, c, c / 10])
    [mu] = ledger.trade(NUMPY, held[1:], target[1:], None, FLAT._replace(cost=c)).remainder
    sold = np.maximum(held[1:] - mu * target[1:], 0).sum()
    expected = (1 - c * held[0] - (2 * c - c**2) * sold) / (1 - c * target[0])
    assert mu == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("bar", [FLAT, barred([0, 0], [0, 0])])
@pytest.mark.parametrize("keep", [None, False, np.array([False])])
@pytest.mark.parametrize("target", [(1.5, 0.5), (2, -0.5), (1, -1), (-1, -2)])
def test_a_levered_or_short_target_is_reached(target, keep, bar):
    target = row(*target)
    done = ledger.trade(NUMPY, row(0, 0), target, keep, bar)
    fees = target.clip(0).sum() * COST / (1 - COST) - target.clip(None, 0).sum() * COST
    assert done.weights == pytest.approx(target)
    assert done.remainder == pytest.approx(1 / (1 + fees))


@pytest.mark.parametrize(("stuck", "other"), [(-1.5, 0.5), (1.5, 0.5), (-2.5, 0)])
def test_a_lock_adds_no_gross_exposure(stuck, other):
    bar = barred([1, 0], [1, 0])._replace(cost=0)
    done = ledger.trade(NUMPY, row(stuck, 0.2), row(-1, 1), None, bar)
    assert done.weights == pytest.approx([stuck, other])


def test_no_lock_turns_a_short_sale_into_a_purchase_at_limit_up():
    done = ledger.trade(NUMPY, row(0.7, -0.4), row(0.5, -0.5), None, barred([0, 1], [1, 0]))
    assert done.changes == pytest.approx([0, 0])


def test_one_share_earns_both_legs_and_pays_to_trade_and_to_borrow():
    bar = Tape(102 / 100, 105 / 102, COST, borrow=1.001)
    earned = ledger.one_share(NUMPY, 100.0, row(1, 1, 0), row(1, -1, 1), bar)
    assert earned == pytest.approx([5, 2 - 3 - 2.04 - 0.105, 3 - 1.02])


def test_a_step_has_two_legs():
    bought = ledger.step(FLOATS, 0.0, 1.0, None, Tape(102 / 100, 105 / 102, COST))
    sold = ledger.step(FLOATS, bought.weights, 0.0, None, Tape(104 / 105, 90 / 104, COST))
    assert bought.growth == pytest.approx((1 - COST) * 105 / 102)
    assert sold.growth == pytest.approx((1 - COST) * 104 / 105)


def test_a_kept_short_is_not_rebalanced():
    step = ledger.step(FLOATS, -1.0, -1.0, True, Tape(1.0, 1.2, COST))
    assert (step.growth, step.weights, step.trade.changes) == pytest.approx((0.8, -1.5, 0))


@pytest.mark.parametrize("keep", [None, False])
def test_a_short_too_dear_to_close_ends_at_zero(keep):
    step = ledger.step(FLOATS, -500.0, 0.0, keep, FLAT)
    assert step.growth == 0
    assert -30 < ledger.log_growth(FLOATS, step.growth) < -20


@pytest.mark.parametrize("bar", [FLAT, barred([0], [0])])
@pytest.mark.parametrize(
    ("held", "target", "keep", "left"),
    [
        (20, 10, False, 0),
        (-6, -5, False, 0),
        (6, 5, False, 0),
        (10, 10.5, False, (1 + 10 / 4) / (1 + 10.5 / 4)),
        (10, 0, True, 1),
    ],
)
def test_a_levered_trade_that_cannot_be_paid_for_ruins(held, target, keep, left, bar):
    done = ledger.trade(NUMPY, row(held), row(target), np.array([keep]), bar._replace(cost=0.2))
    assert done.remainder == pytest.approx(left)


def test_a_locked_asset_keeps_its_value_and_the_rest_share_what_is_left():
    done = ledger.trade(
        NUMPY, row(0.6, 0, 0), row(0, 0.75, 0.25), None, barred([0] * 3, [1, 0, 0])._replace(cost=0)
    )
    assert done.weights == pytest.approx([0.6, 0.3, 0.1])


def test_no_chain_of_locks_sells_an_asset_at_limit_down():
    held, target = row(0.3, 0.3, 0.2, 0.2, 0), row(0, 0.31, 0.3, 0.35, 0.04)
    done = ledger.trade(NUMPY, held, target, None, barred([0] * 5, [1, 1, 1, 1, 0]))
    assert (done.changes >= 0).all()


@given(scenes())
def test_no_step_breaks_a_rule(scene):
    tape = make_tape(scene.panel, scene.rules).as_known()
    held = np.zeros(len(scene.panel.symbols))
    for bar, target in enumerate(np.nan_to_num(scene.decisions)):
        step = ledger.step(NUMPY, held, target, None, tape.at(bar))
        held = step.weights
        assert 0 <= step.trade.remainder <= 1 + 1e-12
        assert step.trade.weights.sum() <= 1 + 1e-12
        if tape.no_buy is not None:
            assert (step.trade.changes[tape.no_buy[bar]] <= 1e-15).all()
            assert (step.trade.changes[tape.no_sell[bar]] >= -1e-15).all()


@given(scenes(assets=(1,)))
def test_floats_and_arrays_agree(scene):
    tape, held = make_tape(scene.panel, scene.rules), 0.0
    for bar, [decision] in enumerate(scene.decisions.tolist()):
        keep, target = bool(np.isnan(decision)), float(np.nan_to_num(decision))
        arrays = ledger.step(NUMPY, row(held), row(target), np.array([keep]), tape.at(bar))
        floats = ledger.step(FLOATS, held, target, keep, tape.at(bar).map(np.ndarray.item))
        assert (floats.weights, floats.growth) == pytest.approx((*arrays.weights, *arrays.growth))
        held = floats.weights
