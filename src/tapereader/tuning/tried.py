"""Every trial on one market, counted once however many names and machines it has been through."""

from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.evaluation.assess import Search
from tapereader.storage import read_json


def searches_on(folder: Path) -> dict[str, Search]:
    """By agent. One that was tuned and then dropped was still tried, so every file counts."""
    try:
        return _searches_on(folder)
    except ValueError, KeyError, TypeError:
        raise TapereaderError(
            f"A file in {folder} is not a whole record of trials. Restore it from a backup."
        ) from None


def _searches_on(folder: Path) -> dict[str, Search]:
    summaries = sorted(folder.glob("[!.]*.json"))
    searches = {file.stem: Search.model_validate(read_json(file)) for file in summaries}
    files = sorted(folder.glob("*/[!.]*.json"))
    trials = {file: read_json(file) for file in files}
    # A file is named for all that decides its trials, so two of one name are the same search.
    longest = {file.name: file for file in sorted(files, key=lambda file: len(trials[file]))}
    for agent in dict.fromkeys(file.parent.name for file in files):
        own = [file for file in files if file.parent.name == agent and longest[file.name] == file]
        sharpes = [trial["sharpe"] for file in own for trial in trials[file]]
        chance = searches[agent].overfitting_probability if agent in searches else None
        searches[agent] = Search(
            validation_sharpes=[sharpe for sharpe in sharpes if sharpe is not None],
            overfitting_probability=chance,
        )
    return searches
