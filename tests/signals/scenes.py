from tapereader.signals.records import Forward, MarketSignals, Signal


def signal(holds=False, verdict="no_evidence", **weights):
    return Signal(weights=weights, holds=holds, verdict=verdict)


def market(signals=None, closes=None, **others):
    given = {"as_of": "2024-03-01", "expires": "2024-03-05T00:00", "unquoted": [], "cost": 0}
    given |= {"simulated": False, "live": True, "forward": Forward()}
    signals, closes = signals or {"pg": signal(A=0.5, B=0.25)}, closes or {"A": 100, "B": 30}
    return MarketSignals(signals=signals, closes=closes, **given | others)
