"""One file for each market that changes when any of its data does.

DVC asks the same files of every market, and CartPole has no bars. So `evaluate` depends on this.
"""

import json

from tapereader.errors import TapereaderError
from tapereader.pipeline import paths
from tapereader.storage import file_digest, write_bytes


def write(market: str) -> None:
    write_bytes(paths.manifest(market), of_present_files(market))


def refuse_outdated(market: str) -> None:
    if paths.manifest(market).read_bytes() != of_present_files(market):
        raise TapereaderError(
            f"The data of '{market}' has changed since `split` ran. Run `dvc repro` again."
        )


def of_present_files(market: str) -> bytes:
    places = paths.clean, paths.findings, paths.channels, paths.folds, paths.training_set
    files = [place(market) for place in (*places, paths.inputs)]
    listing = {file.as_posix(): file_digest(file) for file in files if file.is_file()}
    return json.dumps(listing, indent=2).encode() + b"\n"
