"""A user's rule and weights are refreshed and published as an agent is."""

import json
from pathlib import Path

import pandas as pd

from tests.flows import world
from tests.flows.world import contents, run, stages_run

RULE = "from sizes import SIZE\n\ndef steady(prices):\n    return 0 * prices['close'] + SIZE\n"


def write_sizes(rule, sheet, bars):
    Path("sizes.py").write_text(f"SIZE = {rule}\n")
    pd.DataFrame({"AAA": sheet}, world.DAYS[:bars].rename("date")).to_csv("weights.csv")


def logged(study):
    """The weight of AAA in each entry of the forward log, for the rule and for the file."""
    entries = [
        json.loads(entry)["signals"] for _, entry in sorted(contents(study, "forward").items())
    ]
    return [[entry[name]["weights"]["AAA"] for name in ("mine", "sheet")] for entry in entries]


def test_edits_reach_the_forward_log_and_nothing_is_trained_or_sent_to_dask(study, quick, vendor):
    Path("rules.py").write_text(RULE)
    write_sizes(0.25, 0.5, vendor.bars)
    own = {"mine": {"rule": "rules.py:steady"}, "sheet": {"weights": "weights.csv"}}
    world.edit_params(study, "agents", **own)
    world.edit_params(study, "runs", **{name: {"market": "pair", "agent": name} for name in own})
    world.edit_params(study, "schedule", workers=1)
    assert "Dask" not in run(study, "tapereader", "refresh", "--no-fetch")
    assert logged(study) == [[0.25, 0.5]]

    vendor.bars += 1
    write_sizes(0.125, 0.75, vendor.bars)
    world.edit_params(study, "schedule", workers=0)
    assert "out of date" in world.attempt(study, "tapereader", "signal").stdout
    stages = stages_run(run(study, "tapereader", "refresh"))
    assert not [stage for stage in stages if stage.startswith("train")]
    assert logged(study) == [[0.25, 0.5], [0.125, 0.75]]
