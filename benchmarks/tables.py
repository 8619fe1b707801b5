"""The docs' tables, written from results.json between `<!-- name -->` markers."""

import re
from statistics import median

from benchmarks import learning_tables
from benchmarks.markdown import cell, table
from benchmarks.race import ROOT

PAGES = [ROOT / "README.md"] + [
    ROOT / f"docs/{page}.md"
    for page in ("speed", "learning", "verdict", "agreement", "baselines", "risk")
]
TARGETS = {
    "dqn_vs_rejax": 4,
    "dqn_vs_sb3": 50,
    "ddpg_vs_sb3": 15,
    "ppo_vs_sb3": 15,
    "cartpole_vs_sb3": 20,
    "backtest_vs_universal": 5,
    "env_vs_anytrading": 1,
    "two_cores_vs_one": 1.6,
    "dqn_share_of_matmul": 0.5,
}
SPEED = ("dqn", "ddpg", "ppo", "cartpole", "backtest", "env", "cores", "reading")


def fill(page, results):
    def block(match):
        name = match[1]
        if name not in BLOCKS:
            return match[0]
        needs, write = BLOCKS[name]
        text = write(results) if results.keys() & needs else "Not measured yet."
        return f"<!-- {name} -->\n{text}\n<!-- /{name} -->"

    return re.sub(r"<!-- (\w+) -->.*?<!-- /\1 -->", block, page, flags=re.S)


def _ratios(results):
    measured = [results[name] for name in SPEED if name in results]
    rows = []
    for own in measured:
        for key, ratio in own.get("ratios", {}).items():
            met = "" if key not in TARGETS else "met" if ratio >= TARGETS[key] else "**missed**"
            rows.append([f"`{key}`", ratio, TARGETS.get(key, ""), met])
    machines = " and ".join(sorted({own["machine"] for own in measured}))
    return f"{table(['Ratio', 'Measured', 'Target', ''], rows)}\n\nMeasured on {machines}."


def _headline(results):
    ratios = results["dqn"]["ratios"]
    return (
        f"On {results['dqn']['machine']}, ten seeds of DQN make "
        f"{cell(ratios['dqn_vs_sb3'])} times as many updates a second as\nStable-Baselines3, "
        f"and {cell(ratios['dqn_vs_rejax'])} times as many as Rejax."
    )


def _races(results):
    rows = [
        [
            f"`{name}`",
            side,
            f"{cell(own['rate'])} {results[name]['unit']}",
            f"{cell(min(own['rates']))} to {cell(max(own['rates']))}",
            own["flops_per_update"] / 1e6 if "flops_per_update" in own else "",
            own["startup_seconds"],
            own["compile_seconds"],
        ]
        for name in SPEED
        if "unit" in results.get(name, {})
        for side, own in results[name]["sides"].items()
    ]
    headings = ["", "Side", "Median", "Rounds", "MFLOP an update", "Start-up, s", "Compile, s"]
    return table(headings, rows)


def _cartpole(results):
    goal = results["cartpole"]["goal"]
    rows = [
        [
            side,
            own["whole_seconds"],
            own["startup_seconds"],
            f"{sum(score >= goal for score in own['returns'])} of {len(own['returns'])}",
            min(own["returns"]),
        ]
        for side, own in results["cartpole"]["sides"].items()
    ]
    return table(["Side", "Whole process, s", "Start-up, s", f"Seeds at {goal}", "Worst"], rows)


def _cores(results):
    rows = [
        [f"`{agent}`", own["runs"]]
        + [own[n][part] for part in ("training", "whole_stage") for n in ("one_core", "two_cores")]
        for agent, own in results["cores"]["agents"].items()
    ]
    return table(["Agent", "Runs", "Training, s: one core", "two", "Stage, s: one", "two"], rows)


def _interfaces(results):
    own = results["interfaces"]
    rows = [[name, wait["seconds"], wait["target"]] for name, wait in own["waits"].items()]
    peak = f"The default study peaks at {cell(own['default_study']['peak_gb'])} GB"
    return f"{table(['Wait', 'Seconds', 'Aim'], rows)}\n\n{peak}, on {own['machine']}."


def _scale(results):
    rows = []
    for name, case in results["scale"]["cases"].items():
        full = case["full"]
        slowest = ", ".join(
            f"`{stage.partition('@')[0]}` {cell(full['stages'][stage]['seconds'])} s ({ratio:.1f}x)"
            for stage, ratio in list(case["stage_growth"].items())[:3]
        )
        figures = [full["seconds"], case["time_growth"], full["peak_gb"], case["memory_growth"]]
        rows.append([f"{case['size']:,} {name.replace('_', ' ')}", *figures, slowest])
    return table(["Study", "Seconds", "Growth", "Peak GB", "Growth", "Slowest stages"], rows)


def _agreement(results):
    rows = [
        [own["peer"], case, f"{own['ours']:.4g}", f"{own['theirs']:.4g}", f"{own['gap']:.1e}"]
        for case, own in results["agreement"]["cases"].items()
    ]
    return table(["Peer", "Case", "Our growth", "Theirs", "Largest gap"], rows)


def _book_race(results):
    own = results["agreement"]
    rows = [
        [name, median(side["seconds"]), side["startup_seconds"], side["compile_seconds"]]
        for name, side in own["sides"].items()
    ]
    headings = ["Side", "A backtest, s", "Start-up, s", "First call, extra s"]
    load = f"with a load average of {own['load_before']:.1f}"
    return f"{table(headings, rows)}\n\nMeasured on one of {own['machine']}, {load}."


def _baselines(results):
    markets = results["portfolios"]["baselines"]

    def figures(own):
        return f"{own['sharpe']:.2f} at {own['volatility']:.1%}" if own else ""

    rows = [
        [f"`{name}`", *(figures(own.get(name)) for own in markets.values()), f"{on['seconds']:.0f}"]
        for name, on in markets["Futures at 15%"].items()
    ]
    return table(["", *markets, "Seconds, on futures"], rows)


def _risk(results):
    markets = results["portfolios"]["risk"]
    ways = list(next(iter(markets.values())))
    rows = [
        [name, *(", ".join(f"{ratio:.2f}" for ratio in own.get(way, ())) for way in ways)]
        for name, own in markets.items()
    ]
    return table(["Market", *ways], rows)


BLOCKS = {
    "baselines": (["portfolios"], _baselines),
    "risk": (["portfolios"], _risk),
    "agreement": (["agreement"], _agreement),
    "book_race": (["agreement"], _book_race),
    "ratios": (SPEED, _ratios),
    "races": (SPEED, _races),
    "cartpole": (["cartpole"], _cartpole),
    "cores": (["cores"], _cores),
    "interfaces": (["interfaces"], _interfaces),
    "scale": (["scale"], _scale),
    "headline": (["dqn"], _headline),
    **{name: ([name], write) for name, write in learning_tables.BLOCKS.items()},
}
"""The benchmarks that each table is made from, and its writer."""
