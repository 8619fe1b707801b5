"""A small study on simulated prices, and a vendor on loopback that serves them as Tiingo does."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from tapereader.params.study import load_document, save_document
from tapereader.storage import write_text
from tests.markets import planted_closes

TAPEREADER = str(Path(sys.executable).with_name("tapereader"))
"""For a test that kills the command or looks at its children, which the warm shell would hide."""
SYMBOLS = ["AAA", "BBB"]
DAYS = pd.bdate_range("2020-01-01", periods=260)
FIRST_BARS = 240
PARAMS = """
markets:
  pair: {source: tiingo, symbols: ["AAA", "BBB"], test: "2020-10-01", baselines: [buy_and_hold]}
agents:
  one: {algorithm: pg, seeds: 1, steps: 4, iterations: 1}
runs:
  first: {market: pair, agent: one}
schedule: {retries: 0}
"""
FAULTS = ("empty", "no_rows", "cut_short", "half_the_rows", "rate_limited", "outage", "spike")


class Vendor(ThreadingHTTPServer):
    """Also a webhook: `posts` keeps what was sent to it. `fault` spoils the last symbol only."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "TAPEREADER_TIINGO_URL": self.url,
            "TIINGO_API_KEY": "test",
            "TAPEREADER_WEBHOOK": f"{self.url}/hook",
        }
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.bars, self.dividend, self.fault, self.posts = FIRST_BARS, 0, None, []
        self.replies = 0

    def closes(self, symbol):
        return planted_closes(len(DAYS), 2)[: self.bars, SYMBOLS.index(symbol)].round(2)

    def reply(self, symbol):
        fault, close = self.fault if symbol == SYMBOLS[-1] else None, self.closes(symbol)
        if fault == "spike":
            close[-2] *= 100
        # A dividend goes ex on the bar after the first ones, and rescales all before it.
        adjusted = close * np.where(np.arange(len(close)) < FIRST_BARS, 1 - self.dividend, 1)
        table = pd.DataFrame(dict.fromkeys(["open", "high", "low", "close"], close))
        table = table.assign(date=DAYS[: self.bars].astype(str), adjClose=adjusted.round(6))
        rows = table.assign(volume=1000, splitFactor=1).to_dict("records")
        body = json.dumps({"no_rows": [], "half_the_rows": rows[100:]}.get(fault, rows)).encode()
        body = {"empty": b"", "cut_short": body[:5000]}.get(fault, body)
        self.replies += 1
        return {"rate_limited": 429, "outage": 503}.get(fault, 200), body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(*self.server.reply(self.path.split("/")[3]))

    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self._send(200, b"")

    def _send(self, status, body):
        with suppress(ConnectionError):  # The client may have been killed.
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def run(folder, *command, **options):
    """The output of a command that must succeed."""
    done = attempt(folder, *command, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def attempt(folder, *command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=folder, text=True, timeout=3600, **pipes, **options)


@contextmanager
def background(folder, *command, **options):
    """A command that is killed, with all that it started, when the block ends."""
    process = subprocess.Popen(command, cwd=folder, text=True, start_new_session=True, **options)
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.2)
    return found


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def all_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


def make_study(folder):
    run(folder.parent, "tapereader", "init", folder.name)
    (folder / "params.yaml").write_text(PARAMS)
    return folder


def unpack_old_study(folder):
    """As release 0.1.0 left it after `refresh`, `tune first --trials 2`, two bars and `refresh`.

    Its params are `PARAMS` with `shorts: true`. The page and the figures are left out for size.
    """
    shutil.unpack_archive(Path(__file__).with_name("study-0.1.0.zip"), folder)
    run(folder, "git", "init", "--quiet", "--initial-branch", "main")
    for name in ("index.html", "figures/wealth.png"):
        write_text(folder / "reports" / name, "left out")
    run(folder, "dvc", "commit", "--force")  # It fills DVC's cache, as a run would have.
    commit(folder)
    return folder


def commit(folder):
    """Everything, as a user would. Returns the commit."""
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--no-gpg-sign", "--allow-empty", "--message", "Results")
    return run(folder, "git", "rev-parse", "HEAD").strip()


def copy_study(source, folder):
    return Path(shutil.copytree(source, folder))


def edit_params(folder, *keys, **values):
    table = document = load_document(folder / "params.yaml")
    for key in keys:
        table = table[key]
    table.update(values)
    save_document(document, folder / "params.yaml")


def stages_run(output):
    return [line.split("'")[-2] for line in output.splitlines() if "Running stage '" in line]


def contents(folder, *places):
    files = (file for place in places for file in (folder / place).rglob("[!.]*"))
    return {str(file.relative_to(folder)): file.read_bytes() for file in files if file.is_file()}


def computed(folder):
    """What the stages give the user, and the forward log."""
    return contents(folder, "data/clean", "data/decisions", "models", "reports", "forward")


def records(folder):
    return contents(folder, "data/store", "forward", "tuning")


def results(folder):
    """All that two runs on the same prices must agree on: the log, less its times, and the rest."""
    entries = [json.loads(entry) for _, entry in sorted(contents(folder, "forward").items())]
    logged = [(entry["as_of"], entry["signals"]) for entry in entries]
    files = contents(folder, "data", "models", "reports")
    del files["data/fingerprints/signals.json"]  # It hashes the log, times and all.
    return files | {"forward": logged}


@contextmanager
def dask_cluster(folder):
    """The address of a scheduler, and two worker processes that each have their own folder."""
    dask, quiet = (sys.executable, "-m", "dask"), {"stderr": subprocess.DEVNULL}
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    homes = [folder / name for name in ("scheduler", "worker-1", "worker-2")]
    for home in homes:
        home.mkdir(parents=True)
    notice = homes[0] / "address.json"
    scheduler = *dask, "scheduler", *local, "--port", "0", "--scheduler-file", str(notice)
    with background(homes[0], *scheduler, **quiet):
        wait_until(lambda: notice.is_file() and notice.read_text().endswith("}"))
        address = json.loads(notice.read_text())["address"]
        worker = *dask, "worker", address, *local, "--nthreads", "1", "--no-nanny"
        worker += "--local-directory", "."
        with (
            background(homes[1], *worker, **quiet) as first,
            background(homes[2], *worker, **quiet) as second,
        ):
            yield address, [first, second]


def kill_a_busy_worker(workers):
    """Only the worker itself, as a shortage of memory would. Returns what it had started."""
    busy = wait_until(lambda: next((worker for worker in workers if descendants(worker)), None))
    time.sleep(1)
    started = descendants(busy)
    busy.kill()
    return started
