"""What comes before every command that is run in a study's folder."""

import sys
from contextlib import suppress

from typer import Context

from tapereader.errors import TapereaderError
from tapereader.pipeline import pipeline_format

NEED_NO_STUDY = ("init", "prices", "backtest")
RESTORE_BY_THEMSELVES = ("stage", "refresh")
"""`prepare` does it once for all stages, and a refresh does it when its turn comes."""


def open_study(context: Context) -> None:
    """Put back any record that git or DVC removed, and refuse another release's study."""
    command, found = context.invoked_subcommand, pipeline_format.study_format()
    if found is None or command == "upgrade":
        return
    is_old = found < pipeline_format.FORMAT
    if command in NEED_NO_STUDY:
        if is_old:
            _tell(pipeline_format.UPGRADE)
        return
    pipeline_format.refuse_newer()
    if is_old or command not in RESTORE_BY_THEMSELVES:
        _restore()
    pipeline_format.require_current()


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


def _restore() -> None:
    from tapereader.params.study import load_params
    from tapereader.records import keeping

    params = None
    with suppress(TapereaderError):  # The command itself names the fault.
        params = load_params()
    keeping.restore(params, _tell)
