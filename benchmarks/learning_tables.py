"""The tables of what agents learn, and of how well the verdict is calibrated."""

from benchmarks.markdown import table


def _learning(results):
    planted = [
        [
            f"`{agent}`",
            *(f"{share:.0%}" for share in own["shares"]),
            f"{own['turnover_at_high_cost']:.2%}",
        ]
        for agent, own in results["learning"]["planted"].items()
    ]
    cartpole = results["learning"]["cartpole"]
    policies = [f"`{policy}`" for policy in cartpole["dqn"]]
    returns = [[f"`{agent}`", *own.values()] for agent, own in cartpole.items()]
    headings = ["Agent", "phi 0.3", "", "phi -0.3", "", "Turnover a bar at 2%"]
    return f"{table(headings, planted)}\n\n{table(['CartPole', *policies], returns)}"


def _markets(markets):
    """One table for the markets that share their agents."""
    rows = {}
    for name, own in markets.items():
        baselines = own["baselines"]
        best = max(baselines, key=baselines.get)
        row = [name, f"{baselines[own['passive']]:#.4g}", f"`{best}` {baselines[best]:#.4g}"]
        for seeds in own["agents"].values():
            median = f"{seeds['median']:#.4g}"
            median = f"**{median}**" if seeds["median"] >= baselines[best] else median
            row.append(f"{median} ({seeds['min']:.2f}, {seeds['max']:.2f})")
        rows.setdefault(tuple(own["agents"]), []).append(row)
    parts = [
        table(["Market, cost", "Passive", "Best baseline", *(f"`{a}`" for a in agents)], own)
        for agents, own in rows.items()
    ]
    return "\n\n".join([*parts, "Bold is at or above the best baseline."])


def _calibration(results):
    own, power = results["calibration"]["no_edge"], results["calibration"]["planted_edge"]
    rows = [
        [name.replace("_", " ").capitalize(), case["markets"], case["some_agent_beats"]]
        for name, case in own["cases"].items()
    ]
    low, high = own["interval_95"]
    rows.append(["All", own["markets"], f"{own['false_edge_rate']:.1%} ({low:.1%} to {high:.1%})"])
    return (
        f"{table(['No edge', 'Markets', 'Some agent `beats`'], rows)}\n\n"
        "On a planted signal, with each agent's true Sharpe ratio set 4 above buy-and-hold's, the\n"
        f"verdict is `beats` in {power['found_rate']:.0%} of {power['two_year_tests']} tests of "
        "two years."
    )


BLOCKS = {
    "learning": _learning,
    "development": lambda results: _markets(results["development"]["markets"]),
    "held_out": lambda results: _markets(results["held_out"]["markets"]),
    "calibration": _calibration,
}
