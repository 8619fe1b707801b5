"""A running `tapereader serve`, and what its Prefect server knows."""

import datetime as dt
import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.flows import world
from tests.flows.world import wait_until


class Server:
    def __init__(self, address, password):
        self.address, self.seen = address, set()
        self.login = tuple(password.split(":", 1))

    def ask(self, what, **query):
        url = f"{self.address}/api/{what}/filter"
        reply = requests.post(url, json=query, auth=self.login, timeout=60)
        reply.raise_for_status()
        return reply.json()

    def hasten(self, run):
        """Move a scheduled run to now, so that no test waits for the clock."""
        now = {"scheduled_time": dt.datetime.now(dt.UTC).isoformat()}
        move = {"state": {"type": "SCHEDULED", "state_details": now}, "force": True}
        url = f"{self.address}/api/flow_runs/{run['id']}/set_state"
        requests.post(url, json=move, auth=self.login, timeout=60).raise_for_status()

    def next_run(self, flow):
        """The next of its runs to end."""
        flows = {"name": {"any_": [flow]}}
        ended = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}

        def unseen():
            runs = self.ask("flow_runs", flows=flows, flow_runs=ended, sort="START_TIME_ASC")
            return [run for run in runs if run["id"] not in self.seen]

        run = wait_until(unseen)[0]
        self.seen.add(run["id"])
        return run

    def log(self, run):
        def whole():
            lines = self.ask("logs", logs={"flow_run_id": {"any_": [run["id"]]}})
            is_last = (not line["task_run_id"] and "Finished" in line["message"] for line in lines)
            return any(is_last) and "\n".join(line["message"] for line in lines)

        return wait_until(whole)

    def artifacts(self, run):
        found = self.ask("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        return {artifact["key"]: json.loads(artifact["data"]) for artifact in found}


@contextmanager
def serving(study):
    with (
        (log := study.parent / "serve.log").open("w") as file,
        world.background(
            study, world.TAPEREADER, "serve", "--port", "0", stdout=file, stderr=subprocess.STDOUT
        ) as serve,
    ):
        wait_until(lambda: "Serving refresh" in log.read_text() or serve.poll() is not None)
        assert serve.poll() is None, log.read_text()
        address = re.search(r"UI is at (\S+)\.", log.read_text())[1]
        password = Path(re.search(r"password, which is in (.+)", log.read_text())[1])
        yield serve, Server(address, password.read_text().strip())
