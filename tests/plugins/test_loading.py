import signal
import sys
from pathlib import Path

import pytest

from tapereader.errors import TapereaderError
from tapereader.plugins.loading import load, running
from tapereader.plugins.references import as_reference


def call(reference):
    function = load(reference)
    with running(reference):
        return function()


@pytest.mark.parametrize("reference", ["ideas/mine.py:answer", "ideas.mine:answer"])
def test_an_edit_to_the_file_or_to_one_that_it_imports_is_seen_at_once(write, reference):
    write("ideas/mine.py", "from sizes import SIZE\ndef answer(): return SIZE + 1")
    write("sizes.py", "SIZE = 10")
    assert call(reference) == 11
    write("sizes.py", "SIZE = 20")
    assert call(reference) == 21
    write("ideas/mine.py", "def answer():\n    import sizes\n    return sizes.SIZE + 2")
    assert call(reference) == 22
    assert not list(Path().rglob("__pycache__"))


def test_two_studies_do_not_share_their_modules(write, monkeypatch, tmp_path):
    for size, study in enumerate(("one", "two")):
        write(f"{study}/rules.py", "import sizes\ndef answer(): return sizes.SIZE")
        write(f"{study}/sizes.py", f"SIZE = {size}")
    for size, study in enumerate(("one", "two")):
        monkeypatch.chdir(tmp_path / study)
        assert call("rules.py:answer") == size


def test_a_file_displaces_no_module_of_its_name(write):
    write("signal.py", "import signal\ndef answer(): return signal.SIGINT")
    assert call("signal.py:answer") == signal.SIGINT
    assert sys.modules["signal"] is signal


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [
        ("", "rule.py:answer", r"no file rule.py. Did you mean 'rules.py'"),
        ("def answer(): ...", "rules.py:anwser", r"has no 'anwser'. Did you mean 'answer'"),
        ("", "nowhere.rules:answer", "no module 'nowhere.rules'"),
        ("", "rules.py", "names no code"),
        ("x = 1\ndef answer(:", "rules.py:answer", r'(?s)"rules.py", line 2.*SyntaxError'),
        ("import absent", "rules:answer", r'(?s)"rules.py", line 1.*No module named .absent'),
        ("import sys\nsys.exit()", "rules.py:answer", r'"rules.py", line 2'),
    ],
)
def test_what_cannot_be_loaded_is_explained(write, source, reference, message):
    write("rules.py", source)
    with pytest.raises(TapereaderError, match=message):
        load(reference)


def test_an_error_shows_the_users_lines_and_no_librarys(write):
    write("rules.py", "from sizes import size\ndef answer():\n    return size()")
    write("sizes.py", "import pandas\ndef size():\n    return pandas.DataFrame()['close']")
    with pytest.raises(TapereaderError) as raised:
        call("rules.py:answer")
    places = [line.strip() for line in str(raised.value).splitlines() if "File" in line]
    assert places[-2:] == ['File "rules.py", line 3, in answer', 'File "sizes.py", line 3, in size']
    assert "site-packages" not in str(raised.value)
    assert isinstance(raised.value.__cause__, KeyError)


def test_objects_of_one_name_stay_apart():
    first, second = (lambda: 1), (lambda: 2)
    references = [as_reference(function) for function in (first, second, first)]
    assert [call(reference) for reference in references] == [1, 2, 1]
    assert references[0] == references[2]
