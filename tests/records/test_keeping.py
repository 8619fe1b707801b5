"""Records and their spare copy, with real git and no pipeline."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.records import carrying, git, keeping, names, own_prices, written
from tapereader.records.copies import aside
from tapereader.records.merging import merge
from tapereader.records.places import SEAL
from tapereader.storage import write_bytes, write_json, write_text
from tapereader.tuning.tried import searches_on
from tests.flows.world import contents

DAILY, MINUTE = (Path(f"data/store/v1/yahoo/{kind}/A.csv") for kind in ("daily", "minute"))
ENTRY = Path("forward/m/2024-03-01T000000Z.json")


def study_of(**markets):
    return Params.parse({"markets": markets, "agents": {}, "runs": {}})


def yahoo(symbols, **settings):
    return {"source": "yahoo", "symbols": list(symbols), **settings}


OWN = study_of(m={"source": "file", "path": "own.csv"})


def bars(days, close=10, times=("",)):
    rows = [f"2024-01-{day:02}{time},A,{close}\n" for day in days for time in times]
    return "".join(["timestamp,symbol,close\n", *rows]).encode()


def minutes(days, close=10):
    return bars(days, close, (" 09:30:00", " 09:31:00"))


def settle(params=OWN):
    said = []
    keeping.settle(params, said.append)
    return "\n".join(said + names.unclaimed(params.markets))


def commit(*options):
    git.run("add", "--all", *options)
    git.run("commit", "--no-gpg-sign", "--allow-empty", "-m", "All", **git.identity())


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    (folder := tmp_path / "study").mkdir()
    monkeypatch.chdir(folder)
    git.run("init")
    return folder


def test_records_come_back_after_git_clean(study):
    write_bytes(DAILY, bars([1, 2]))
    write_json(ENTRY, {})
    settle()
    before = contents(study, "data", "forward")
    git.run("clean", "-fdx")
    assert "Restored" in settle() and contents(study, "data", "forward") == before
    assert settle() == ""


@pytest.mark.parametrize(
    ("edit", "by_dvc", "stands"),
    [
        (bars(range(1, 20), close=11), False, True),
        (bars(range(1, 19)), False, True),
        (bars(range(1, 20), close=11), True, False),
        (bars(range(1, 19)), True, False),
        (bars(range(1, 9)), False, False),
        (bars(range(1, 20))[:-9], False, False),
    ],
    ids=["corrected", "last bar deleted", "old prices", "old bars", "cut short", "torn"],
)
def test_a_correction_to_the_store_stands_and_a_rollback_does_not(edit, by_dvc, stands):
    write_bytes(DAILY, original := bars(range(1, 20)))
    settle()
    write_bytes(DAILY, edit)
    if by_dvc:
        SEAL.unlink()
    settle()
    DAILY.unlink()
    settle()
    assert DAILY.read_bytes() == (edit if stands else original)
    assert not stands or original in contents(aside(), "").values()


def test_a_forgotten_record_is_set_aside_and_stays_away():
    write_bytes(DAILY, bars([1]))
    settle()
    assert keeping.forget(DAILY.parent, OWN) == 1
    settle()
    assert not DAILY.exists() and list(contents(aside(), "").values()) == [bars([1])]
    with pytest.raises(TapereaderError, match="holds no record"):
        keeping.forget(Path("params.yaml"), OWN)


DAYS = st.sets(st.integers(1, 28), min_size=1)


@given(DAYS, DAYS)
def test_two_copies_of_minute_bars_merge_to_all_their_days(one, other):
    merged = merge(MINUTE, minutes(sorted(one)), minutes(sorted(other)))
    assert merged == (minutes(sorted(one | other)), True)


def test_minute_bars_from_either_side_of_a_split_are_not_joined():
    after = minutes([2, 3], close=5)
    assert merge(MINUTE, after, minutes([1, 2])) == (after, False)


def test_the_vendors_version_that_reaches_further_wins_as_its_csv_does():
    short, long = (
        pd.DataFrame({"close": 1.0}, pd.date_range("2024", periods=n)).to_parquet() for n in (2, 3)
    )
    assert merge(DAILY.with_suffix(".parquet"), long, short).content == long


def test_two_machines_sync_through_a_folder_and_neither_loses_anything(study, monkeypatch):
    def search(key, *sharpes):
        write_json(Path(f"tuning/m/pg/{key}.json"), [{"sharpe": one} for one in sharpes])

    shutil.copytree(study, second := study.with_name("second"))
    for folder, days, sharpes in [(study, [1, 2], [1, 2]), (second, [2, 3], [1])]:
        monkeypatch.chdir(folder)
        write_bytes(MINUTE, minutes(days))
        write_bytes(Path("own.csv"), bars(range(1, days[-1])))
        write_json(ENTRY.with_stem(f"{days[0]}"), {})
        search("both", *sharpes)
        search(folder.name, days[-1] * 10)
    for folder in (study, second, study):
        monkeypatch.chdir(folder)
        carrying.sync(Path("../backup"), OWN, print)
    assert contents(study, "data", "forward", "tuning") == contents(
        second, "data", "forward", "tuning"
    )
    assert MINUTE.read_bytes() == minutes([1, 2, 3]) and len(contents(study, "forward")) == 2
    assert Path("own.csv").read_bytes() == bars([1, 2])
    assert sorted(searches_on(Path("tuning/m"))["pg"].validation_sharpes) == [1, 2, 20, 30]
    with pytest.raises(TapereaderError, match="no folder"):
        carrying.sync(Path("../unmounted/backup"), OWN, print)


def test_git_never_gets_a_price_file_of_the_users():
    write_bytes(Path("own.csv"), bars([1]))
    settle()
    commit()
    assert git.text("ls-files") == ""


@pytest.mark.parametrize("seen", [True, False], ids=["seen", "only in git"])
def test_a_price_file_that_git_tracks_gets_its_rows_back(seen):
    write_bytes(own := Path("own.csv"), bars([1]))
    commit()
    settle()
    write_bytes(own, bars([1, 2]))
    if seen:
        settle()
    else:
        git.run(
            "update-ref", own_prices.BEFORE_APPLY, git.text("stash", "create", **git.identity())
        )
    git.run("checkout", ".")
    assert "Restored own.csv" in settle() and own.read_bytes() == bars([1, 2])

    write_bytes(own, bars([2]))  # The user's own cut is no rollback.
    assert settle() == "" and own.read_bytes() == bars([2])


@pytest.mark.parametrize(
    ("before", "after", "heirs"),
    [
        ({"m": yahoo("AB")}, {"n": yahoo("ABC", cost=0.01)}, ["n"]),
        ({"m": {"source": "file", "path": "a"}}, {"n": {"source": "file", "path": "a"}}, ["n"]),
        (
            {"m": yahoo("AB"), "dear": yahoo("AB", cost=0.1)},
            {"y": yahoo("AB", cost=0.1), "x": yahoo("AB")},
            ["x"],
        ),
        ({"m": yahoo("AB")}, {"m": yahoo("AB"), "n": yahoo("AB")}, []),
        ({"m": yahoo("AB"), "n": yahoo("AB")}, {"n": yahoo("AB")}, []),
        ({"m": yahoo("AB")}, {"n": yahoo("BCD")}, []),
        ({"m": yahoo("AB")}, {"n": yahoo("AB", interval="minute")}, []),
    ],
    ids=["edited", "file", "two at once", "copied", "twin removed", "others", "other bars"],
)
def test_records_follow_a_new_name_and_no_other_market(before, after, heirs):
    write_json(ENTRY, {})
    write_json(Path("tuning/m/pg.json"), {"validation_sharpes": [1]})
    settle(study_of(**before))
    said = settle(study_of(**after))
    for kind in ("forward", "tuning"):
        assert sorted(folder.name for folder in Path(kind).iterdir()) == ["m", *heirs]
    assert ("records rename m" in said) == (not heirs and "m" not in after)


def test_a_name_that_was_not_recognised_is_given_its_records_by_hand():
    write_json(ENTRY, {})
    settle(study_of(m=yahoo("AB")))
    settle(params := study_of(n=yahoo("CD")))
    names.rename("m", "n", params.markets)
    assert "records rename" not in settle(params)
    assert json.loads(Path("forward/n", ENTRY.name).read_text()) == {}


def test_a_stage_removes_only_what_it_wrote_and_nobody_has_edited(study):
    folder = Path("reports/plots")
    for name in ("old.csv", "edited.csv", "kept.csv", "mine.csv"):
        write_text(folder / name, "ours")
    written.keep_only(folder, ["old.csv", "edited.csv", "kept.csv"])
    write_text(folder / "edited.csv", "mine")
    written.keep_only(folder, ["kept.csv"])
    assert sorted(contents(study / folder, "")) == ["edited.csv", "kept.csv", "mine.csv"]
