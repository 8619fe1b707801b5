"""results.json: the latest figures of each benchmark, and all their ratios together."""

import json
import platform
import re
from importlib.metadata import distributions, version
from pathlib import Path

from benchmarks.race import CORES, PEERS, ROOT

RESULTS = ROOT / "benchmarks/results.json"
PACKAGES = ("tapereader", "tensorflow", "numpy", "pandas", "gymnasium", "dvc")


def load():
    return json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}


def record(name, figures):
    results = merge(load(), name, figures | {"machine": machine()}) | {"versions": versions()}
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    return results


def merge(results, name, figures):
    """A benchmark's new figures replace all of its old ones, and no other's."""
    entries = {key: own for key, own in results.items() if key not in ("ratios", "versions")}
    entries = dict(sorted((entries | {name: rounded(figures)}).items()))
    ratios = {
        key: ratio for own in entries.values() for key, ratio in own.get("ratios", {}).items()
    }
    return {"ratios": ratios} | entries


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    return float(f"{value:.4g}") if isinstance(value, float) else value


def machine():
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return f"{len(CORES)} cores of {model[1] if model else platform.machine()}"


def versions():
    pinned = re.findall(r"^(\S+)==", (ROOT / "benchmarks/peers/requirements.txt").read_text(), re.M)
    folders = list(map(str, PEERS.glob("lib/*/site-packages")))
    return {
        "ours": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "peers": {
            n: found.version for n in pinned for found in distributions(name=n, path=folders)
        },
    }
