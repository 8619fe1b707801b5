"""Seeded sequences of real commands, after which no record and no file of the user's is lost.

The model is what has ever been written: it only grows. The study starts in release 0.1.0's format,
so that its oldest commit still tracks the records.
"""

import random
from pathlib import Path

import pandas as pd
import pytest

from tapereader.evaluation.results import Results
from tapereader.params.study import load_document, save_document
from tapereader.pipeline import paths
from tests.flows import world
from tests.flows.world import contents, run

PARAMS = """
markets:
  pair: {source: tiingo, symbols: ["AAA", "BBB"], test: "2020-10-01", baselines: [cash]}
  own: {source: file, path: own.csv, test: "2020-10-01", baselines: [cash]}
agents: {}
runs: {}
"""
MOVES = ["commit", "apply", "apply_old", "old_revision"]
MOVES += ["git_checkout", "dvc_checkout", "gc", "rename"]


class Player:
    def __init__(self, folder, vendor, seed):
        self.folder, self.vendor, self.chance = folder, vendor, random.Random(seed)
        self.written = contents(folder, "forward", "tuning")
        self.uses_a_copy = seed % 2
        self.users_files, self.played = {}, []
        Path("params.yaml").write_text(PARAMS)
        self.write_own_prices()
        self.commits = [world.commit(folder)]
        self.experiments = []
        self.run("tapereader", "upgrade")

    def run(self, *command):
        return run(self.folder, *command)

    @property
    def market(self):
        return next(name for name in load_document()["markets"] if name != "own")

    def write_own_prices(self):
        days = world.DAYS[: self.vendor.bars].rename("date")
        pd.DataFrame({"close": self.vendor.closes("AAA")}, days).to_csv("own.csv")
        self.own_prices = Path("own.csv").read_bytes()

    def refresh(self):
        self.vendor.bars += 1
        self.write_own_prices()
        mine = f"mine-{len(self.played)}.csv"
        for place in ("reports/figures", "reports/plots", f"data/decisions/{self.market}"):
            Path(place).mkdir(parents=True, exist_ok=True)
            Path(place, mine).write_text("timestamp,strategy,wealth\n")
            self.users_files[Path(place, mine)] = None
        self.run("tapereader", "refresh")

    def commit(self):
        self.commits.append(world.commit(self.folder))
        for path in self.users_files:
            if path.is_relative_to("reports") and path.is_file():
                self.users_files[path] = self.commits[-1]

    def experiment(self):
        self.experiments.append(name := f"e{len(self.played)}")
        cost = f"++markets.own.cost={len(self.played) / 10_000}"
        where = ["--temp"] * self.uses_a_copy
        self.run("dvc", "exp", "run", *where, "--name", name, "-S", cost)
        self.run("git", "checkout", "HEAD", "params.yaml")

    def apply(self):
        self.run("dvc", "exp", "apply", self.chance.choice(self.experiments))
        self.run("git", "checkout", "HEAD", "params.yaml")

    def apply_old(self):
        """An experiment is a commit. This one lacks some outputs, so DVC fails after the harm."""
        world.attempt(self.folder, "dvc", "exp", "apply", self.commits[0])
        assert "data/store" in Path("dvc.yaml").read_text()
        self.run("tapereader", "upgrade")

    def old_revision(self):
        self.run("git", "checkout", "--force", self.commits[0])
        self.dvc_checkout()
        self.run("git", "checkout", "--force", "main")
        self.run("tapereader", "records", "restore")

    def git_checkout(self):
        self.run("git", "checkout", self.chance.choice([*self.commits[1:], "HEAD"]), "--", ".")

    def dvc_checkout(self):
        self.run("dvc", "checkout", "--force", "--allow-missing")

    def gc(self):
        self.run("dvc", "gc", "--all-experiments", "--all-commits", "--force")

    def rename(self):
        document = load_document()
        document["markets"][f"pair{len(self.played)}"] = document["markets"].pop(self.market)
        save_document(document)
        self.run("dvc", "repro", "prepare")
        self.commit()

    def check(self):
        assert Path("own.csv").read_bytes() == self.own_prices
        for symbol in world.SYMBOLS:
            stored = pd.read_csv(f"data/store/v1/tiingo/daily/{symbol}.csv")
            assert stored["close"].tolist() == self.vendor.closes(symbol).tolist()
        assert self.written.items() <= contents(self.folder, "forward", "tuning").items()
        self.written = contents(self.folder, "forward", "tuning")
        for path, commit in self.users_files.items():  # Once committed, a file is git's to keep.
            assert path.is_file() or self.run("git", "show", f"{commit}:{path}")

    def play(self, move):
        self.played.append(move)
        print(move)
        getattr(self, move)()
        self.check()


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_commands_loses_a_record_or_a_file(old_study, vendor, seed):
    player = Player(old_study, vendor, seed)
    for move in ["experiment", "refresh", *player.chance.sample(MOVES, len(MOVES)), "refresh"]:
        player.play(move)

    published = len(contents(old_study / "forward" / player.market, ""))
    assert published == 2 + player.played.count("refresh")
    assert Results.load(paths.results(player.market)).scores.trials == 2
