"""What a run gives out: entries in the forward log, the change in metrics, and word of failure."""

import html
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError
from tapereader.flows.processes import Say
from tapereader.params.schedule import ScheduleParams
from tapereader.params.study import load_document, load_params
from tapereader.pipeline import experiments, freshness, paths
from tapereader.records import keeping
from tapereader.signals import log
from tapereader.signals.records import staleness
from tapereader.signals.waiting import waiting
from tapereader.storage import read_json

WEBHOOK_SECONDS = 10
EXPERIMENT = (
    "Nothing was published, because params.yaml holds an experiment's settings. Adopt them with "
    '`git commit -m "Adopt the experiment" params.yaml`, or drop them with '
    "`git checkout HEAD params.yaml`."
)


def publish(say: Say) -> bool:
    """Add the present signals to the forward log. Returns whether any were new."""
    if experiments.is_experiment():
        raise TapereaderError(EXPERIMENT)
    params = load_params()
    added, now = False, params.schedule.now()
    with keeping.adding():
        for name, market in freshness.fresh_signals(params).markets.items():
            if reason := waiting(market):
                say(f"{name} was not published. {reason}")
                continue
            if path := log.append(paths.forward_log(name), market, now, params.schedule.opens):
                say(f"{name}: published the signals of {market.as_of} as {path}.")
                added = True
            if market.live and (warning := staleness(market, now)):
                say(f"{name}: {warning}")
    return added


def read_metrics() -> dict[str, Any]:
    """`metrics.json`, by dotted path as `dvc metrics diff` names its rows."""
    try:
        return _flat(read_json(paths.REPORTS / "metrics.json"))
    except FileNotFoundError, ValueError:  # It is in git, so a merge can leave it unreadable.
        return {}


def _flat(value: Any, *keys: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {".".join(keys): value}
    return {name: leaf for key in value for name, leaf in _flat(value[key], *keys, key).items()}


def metrics_diff(old: dict[str, Any], new: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"metric": name, "before": old.get(name), "after": new.get(name)}
        for name in new | old
        if old.get(name) != new.get(name)
    ]


def notify(failure: str, say: Say) -> None:
    """Post to the webhook, if there is one. Its own failure must not hide the run's."""
    import requests

    if not (address := os.environ.get("TAPEREADER_WEBHOOK") or _webhook()):
        return
    study = Path.cwd().name
    # Slack reads angle brackets in `text` as links and mentions, and errors quote users' data.
    text = html.escape(f"Tapereader: a run of {study} failed. {failure}", quote=False)
    body = {"text": text, "study": study, "error": failure}
    try:
        requests.post(address, json=body, timeout=WEBHOOK_SECONDS).raise_for_status()
    except requests.RequestException as error:
        say(f"The webhook did not take the message: {type(error).__name__}.")  # Its URL is secret.


def _webhook() -> str | None:
    """Read alone, since a fault elsewhere in params.yaml is a failure that it should hear of."""
    with suppress(TapereaderError, OSError, KeyError, TypeError):
        return ScheduleParams.parse({"webhook": load_document()["schedule"]["webhook"]}).webhook
    return None
