"""Mandates to test under, and what it means to keep to one."""

import numpy as np

LONG_SHORT = {"min_weight": -0.5, "max_weight": 0.6, "gross": 2}
MANDATES = {
    "capped, monthly": {"limits": {"max_weight": 0.3}, "rebalance": "monthly"},
    "fully invested": {"limits": {"min_weight": 0.05, "max_weight": 0.7, "net": 1}},
    "130/30": {"limits": {"min_weight": -0.2, "gross": 1.6, "net": 1}, "borrow_rate": 0.3},
    "neutral at a risk": {"limits": LONG_SHORT | {"net": 0}, "target_volatility": 0.1},
    "long at a risk, weekly": {"target_volatility": 0.08, "rebalance": "weekly", "capital": 1e3},
    "futures": {
        "limits": LONG_SHORT,
        "target_volatility": 0.2,
        "futures": True,
        "cash_rate": 0.2,
        "rebalance": "weekly",
    },
}


def assert_obeys(decisions, market, slack=2e-6):
    """Worked out from the rules as a user states them, and not from the mandate."""
    rules, times = market.rules, market.panel.timestamps
    placed = ~np.isnan(decisions).all(axis=1)
    assert placed.any()
    if rules.rebalance != "bar":
        periods = times.strftime({"weekly": "%G %V", "monthly": "%Y %m"}[rules.rebalance])
        is_first = np.append(True, periods[1:] != periods[:-1])
        assert is_first[-len(decisions) :][placed].all()
    limits = rules.limits.model_dump(exclude_none=True) if rules.limits else {}
    orders, listed = decisions[placed], market.panel.listed[-len(decisions) :][placed]
    gross, lowest = limits.get("gross", 1), -np.inf if orders.shape[1] == 1 else 0
    assert (orders[listed] >= limits.get("min_weight", lowest) - slack).all()
    assert (orders <= limits.get("max_weight", gross) + slack).all()
    assert (np.abs(orders).sum(axis=1) <= gross + slack).all()
    if "net" in limits:
        assert np.abs(orders.sum(axis=1) - limits["net"]).max() <= slack
