"""The harness's arithmetic. Nothing here is timed."""

import os

import pytest

if not hasattr(os, "sched_getaffinity"):
    pytest.skip("the benchmarks need Linux", allow_module_level=True)

from benchmarks import cores, race, results, scale, studies, tables


def test_a_side_is_the_median_of_its_later_rounds_with_its_processes_added():
    def replies(*seconds):
        return [{"work": 100, "seconds": own} for own in seconds]

    side = race.summarise(3.0, [replies(9, 7), replies(1, 2), replies(2, 2), replies(4, 5)])
    assert side["rates"] == [150, 100, 45]
    assert (side["rate"], side["startup_seconds"], side["compile_seconds"]) == (100, 3, 7)
    assert race.lead({"tapereader": side, "peer": {"rate": 25}}, "peer") == 4


def test_new_figures_replace_their_own_and_keep_the_others():
    earlier = results.merge({}, "dqn", {"ratios": {"old": 1.0}})
    earlier = results.merge(earlier, "env", {"ratios": {"env": 1.23456}})
    merged = results.merge(earlier, "dqn", {"ratios": {"new": 2.0}})
    assert merged["ratios"] == {"new": 2.0, "env": 1.235}


def test_agents_count_once_for_each_run():
    def agent(runs, one, two):
        return {"runs": runs, "one_core": {"training": one}, "two_cores": {"training": two}}

    assert cores.speed_up({"a": agent(3, 4, 2), "b": agent(1, 2, 2)}, "training") == 14 / 8


def test_growth_names_the_slowest_stage_first():
    def run(starts, end, peak):
        lasted = studies.durations(list(zip(["ingest", "train"], starts, strict=True)), end)
        stages = {name: {"seconds": seconds} for name, seconds in lasted.items()}
        return {"seconds": end, "peak_gb": peak, "stages": stages}

    growth = scale.growth(run([0, 1], 2, 0.5), run([0, 2], 22, 2.0))
    assert (growth["time_growth"], growth["memory_growth"]) == (11, 4)
    assert list(growth["stage_growth"].items()) == [("train", 20), ("ingest", 2)]


def test_a_table_says_which_targets_were_missed_and_leaves_the_prose_alone():
    figures = {"ratios": {"dqn_vs_rejax": 3.9, "dqn_vs_sb3": 50}, "machine": "a test"}
    page = "Before\n<!-- ratios -->\nstale\n<!-- /ratios -->\nAfter"
    filled = tables.fill(page, {"dqn": figures})
    assert "| `dqn_vs_rejax` | 3.9 | 4 | **missed** |" in filled
    assert "| `dqn_vs_sb3` | 50 | 50 | met |" in filled
    assert filled.startswith("Before\n") and filled.endswith("\nAfter") and "stale" not in filled


def test_the_pages_show_the_recorded_figures():
    for page in tables.PAGES:
        assert tables.fill(page.read_text(), results.load()) == page.read_text()
