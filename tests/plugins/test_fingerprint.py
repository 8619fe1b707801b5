from pathlib import Path

import pytest

from tapereader.params.strategies import RuleParams
from tapereader.plugins.fingerprint import fingerprint, source_files

FILES = {
    "rules.py": '''
"""Ideas."""
import math
import numpy as np
import pandas as pd
import lib.maths as maths
from lib.windows import span, unused

LOOKBACK = 20
WIDTH = 8
SECTORS = pd.read_csv("sectors.csv")
TABLE = {"a": 1}

def helper(x):
    return x + 1

def weekly(function):
    def thinned(prices):
        kept = {}
        kept["all"] = function(prices)
        return kept
    return thinned

quick = maths.twice(weekly(len))

@weekly
def rule(prices):  # A comment.
    return helper(LOOKBACK) + span() + len(SECTORS)

def feature(prices):
    from late import lag
    rule = maths.half(prices)
    return rule + lag + math.pi

class Network:
    def width(self):
        return np.sqrt(WIDTH) + TABLE["a"]

class Wider(Network):
    pass

if __name__ == "__main__":
    print(rule(1))
''',
    "lib/__init__.py": "",
    "lib/windows.py": "from .maths import twice\ndef span(): return twice(3)\ndef unused(): 0",
    "lib/maths.py": "def twice(x): return 2 * x\ndef half(x): return x / 2",
    "late.py": "lag = 1",
    "sectors.csv": "symbol\nKO",
}
NAMES = {"rule", "feature", "Network", "Wider"}


@pytest.mark.parametrize("home", ["rules.py", "rules"])
@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("rules.py", "span() +", "span() -", {"rule"}),
        ("rules.py", "LOOKBACK = 20", "LOOKBACK = 30", {"rule"}),
        ("rules.py", "x + 1", "x + 2", {"rule"}),
        ("rules.py", "WIDTH = 8", "WIDTH = 9", {"Network", "Wider"}),
        ("rules.py", "    pass", "    depth = 2", {"Wider"}),
        ("rules.py", "import math", "import cmath as math", {"feature"}),
        ("rules.py", "A comment.", "Another.", set()),
        ("rules.py", "print(rule(1))", "print(rule(2))", set()),
        ("rules.py", "import math", "import math, json\ndef new(): return json", set()),
        ("rules.py", "def helper", "TABLE['a'] = 2\ndef helper", NAMES),
        ("rules.py", "def helper", "np.seterr(all='raise')\ndef helper", NAMES),
        ("lib/maths.py", "2 * x", "3 * x", {"rule"}),
        ("lib/maths.py", "x / 2", "x / 3", {"feature"}),
        ("lib/windows.py", "): 0", "): 1", set()),
        ("lib/__init__.py", "", "print('loaded')", NAMES),
        ("late.py", "1", "2", {"feature"}),
        ("sectors.csv", "KO", "PG", {"rule"}),
    ],
)
def test_an_edit_changes_just_the_objects_that_reach_it(write, home, file, old, new, stale):
    for name, text in FILES.items():
        write(name, text)
    before = {name: fingerprint(f"{home}:{name}") for name in NAMES}
    assert old in FILES[file]
    write(file, FILES[file].replace(old, new))
    assert {name for name in NAMES if fingerprint(f"{home}:{name}") != before[name]} == stale


@pytest.mark.parametrize(
    "source",
    [
        "def one(): return 1\ndef rule(p): return globals()['one']()",
        "ALL = []\ndef add(f): ALL.append(f)\n@add\ndef f(): return 1\ndef rule(p): return ALL",
        "def put(v):\n    global X\n    X = v\n_ = put(1)\ndef rule(p): return X",
        "ALL = {}\n_ = ALL.setdefault('a', 1)\ndef rule(p): return ALL",
        "try:\n    X = 1\nexcept OSError:\n    pass\ndef rule(p): return X",
        "X = 5\nX += 1\ndef rule(p): return X",
        "from functools import partial\ndef f(p, n): ...\nrule = partial(f, n=1)",
        "from sizes import *\ndef rule(p): return X",
        "from sizes import X as rule",
        "import sizes\ndef rule(p): return getattr(sizes, 'X')",
        "import importlib\ndef rule(p): return importlib.import_module('sizes').X",
        "try:\n    import sizes\nexcept ImportError:\n    pass\ndef rule(p): return sizes.X",
        "X = 1\ndef rule(p): return [(lambda: X)() for _ in p]",
        "X = 1\ndef rule(p, X=X): return X",
        "T = {}\ndef fill(t): t['a'] = 1\n_ = fill(T)\ndef rule(p): return T",
        "T = {}\ndef a(): T['a'] = 1\ndef b(): return a()\n_ = b()\ndef rule(p): return T",
        "from sizes import put, T\n_ = put(1)\ndef rule(p): return T",
        "from pathlib import Path\nR = Path('in')\ndef rule(p): return open(R / 'ref' / 's.csv')",
    ],
)
def test_no_way_of_reaching_a_value_is_missed(write, source):
    prints = []
    for value in "12":
        write("rules.py", source.replace("1", value))
        write("sizes.py", f"X = {value}\nT = []\ndef put(v): T.append(v)")
        write("in/ref/s.csv", value)
        prints.append(fingerprint("rules.py:rule"))
    assert prints[0] != prints[1]


def test_a_rules_arguments_name_its_files_at_any_depth(write):
    write("in/a.txt", "")
    settings = RuleParams.parse({"rule": "rules.py:rule", "by": {"files": ["in/a.txt", "x" * 999]}})
    assert settings.files == [Path("in/a.txt")]


def test_a_copy_of_the_folder_has_the_same_fingerprint(write, monkeypatch, tmp_path):
    prints = []
    for folder in ("here", "there"):
        for name, text in FILES.items():
            write(tmp_path / folder / name, text)
        monkeypatch.chdir(tmp_path / folder)
        prints.append(fingerprint("rules.py:rule"))
    assert prints[0] == prints[1]


def test_all_that_loading_needs_is_listed_and_nothing_is_run(write):
    for name, text in (FILES | {"late.py": "raise SystemExit", "other.py": ""}).items():
        write(name, text)
    assert source_files("rules.py:Network") == sorted(map(Path, FILES))
