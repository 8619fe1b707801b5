"""`tapereader upgrade`: bring a study from an earlier release to this one."""

from tapereader.errors import TapereaderError


def upgrade() -> None:
    """Bring this study up to date with the installed Tapereader. Safe to run again."""
    from tapereader.flows.locks import study_lock
    from tapereader.pipeline.pipeline_format import study_format
    from tapereader.scaffold import upgrade

    if study_format() is None:
        raise TapereaderError("There is no study here. Run this in the folder with its dvc.yaml.")
    with study_lock(print):
        upgrade.upgrade(print)
