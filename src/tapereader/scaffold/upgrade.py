"""Bring a study from any earlier release to this one.

Each step does only what is still to do, so it is safe to kill and to run again.
"""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML, YAMLError

from tapereader.errors import TapereaderError
from tapereader.params.idle import drop_idle
from tapereader.params.study import PARAMS_FILE, Params, load_params
from tapereader.pipeline import dvc_yaml, paths
from tapereader.pipeline.lock import locked_stages, scored_markets
from tapereader.pipeline.pipeline_format import FORMAT, PIPELINE, refuse_newer, study_format
from tapereader.records import git, keeping, names, own_prices
from tapereader.records.copies import set_aside
from tapereader.records.places import RECORDS, STORE, files_under
from tapereader.scaffold.folder import IGNORED
from tapereader.storage import append_lines, write_bytes

GITIGNORE = Path(".gitignore")
NO_LONGER_IGNORED = (b"/reports/plots/",)


def upgrade(say: keeping.Say) -> None:
    refuse_newer()
    was_old = study_format() != FORMAT
    keeping.restore(None, say)
    pipeline = _new_pipeline() if was_old else PIPELINE.read_bytes()
    changed = [PIPELINE, GITIGNORE, *_drop_idle_settings(say)]
    params = load_params()
    if was_old:
        _note_former_names()
    keeping.settle(params, say)
    _ignore_records()
    if was_old:
        _tell_of_missing_store(say)
        _save_users_raw_files(params, say)
        kept = set_aside(PIPELINE, PIPELINE.read_bytes())
        write_bytes(PIPELINE, pipeline)
        say(f"Wrote the new {PIPELINE}, with any stages of your own. The old one is {kept}.")
    was_committed = git.is_used() and git.has("HEAD") and _commit(changed, params)
    if was_committed:
        say("Committed that. Git does not track the records, which stay where they are.")
    for line in names.unclaimed(params.markets):
        say(line)
    if was_old or was_committed:
        say("Next: `dvc repro`. Back up the records with `tapereader records sync FOLDER`.")
    else:
        say("The study is up to date.")


def _new_pipeline() -> bytes:
    """This release's, with the stages, plots and other entries that the user added."""
    template, yaml = dvc_yaml.text().encode(), YAML()
    try:
        old, new = yaml.load(PIPELINE), yaml.load(template)
    except YAMLError as error:
        raise TapereaderError(f"{PIPELINE} is not valid YAML: {error}") from None
    for key, entries in old.items():
        if key == "stages":
            new[key].update({name: own for name, own in entries.items() if name not in new[key]})
        elif isinstance(new.get(key), list):
            new[key].extend(one for one in entries if one not in new[key] and not _is_mark(one))
        else:
            new[key] = entries
    if new == yaml.load(template):
        return template
    yaml.indent(sequence=4, offset=2)
    yaml.dump(new, text := BytesIO())
    return text.getvalue()


def _is_mark(entry: object) -> bool:
    return isinstance(entry, dict) and "study_format" in entry


def _drop_idle_settings(say: keeping.Say) -> list[Path]:
    """Returns params.yaml if it is to be committed, which is when it has no edit of the user's."""
    import pandas as pd

    # A market that lists no symbols shows how many it has only in its prices.
    assets = {}
    for file in paths.CLEAN.glob("[!.]*.parquet"):
        with suppress(ValueError, KeyError):  # Until format 3, CartPole had an empty one.
            assets[file.stem] = pd.read_parquet(file, columns=["symbol"])["symbol"].nunique()
    for name in drop_idle(PARAMS_FILE, assets):
        say(f"Removed {name} from {PARAMS_FILE}, since it never applied.")
    if not (committed := git.is_used() and git.show("HEAD", PARAMS_FILE)):
        return []
    with TemporaryDirectory() as folder, suppress(TapereaderError):
        write_bytes(copy := Path(folder, PARAMS_FILE), committed)
        drop_idle(copy, assets)
        committed = copy.read_bytes()
    return [PARAMS_FILE] if committed == PARAMS_FILE.read_bytes() else []


def _note_former_names() -> None:
    """So that a market renamed since the last run is recognised."""
    with suppress(TapereaderError):
        names.introduce(scored_markets())


def _ignore_records() -> None:
    if GITIGNORE.is_file():
        lines = GITIGNORE.read_bytes().splitlines(keepends=True)
        kept = (line for line in lines if line.strip() not in NO_LONGER_IGNORED)
        write_bytes(GITIGNORE, b"".join(kept))
    append_lines(GITIGNORE, IGNORED)


def _tell_of_missing_store(say: keeping.Say) -> None:
    """In a clone that was never pulled. `dvc pull` no longer brings it."""
    with suppress(TapereaderError):
        outputs = locked_stages().get("prepare", {}).get("outs", ())
        had_prices = any(own["path"] == STORE.as_posix() and own["size"] for own in outputs)
        if had_prices and not files_under(Path(), STORE) and git.is_used():
            say(
                f"{STORE} is not here. To get it from DVC's remote, run `dvc get --rev "
                f"{git.text('rev-parse', '--short', 'HEAD')} --out ../pulled/{STORE} . {STORE} "
                "&& tapereader records sync ../pulled`."
            )


def _save_users_raw_files(params: Params, say: keeping.Say) -> None:
    """Until format 3, DVC replaced only each market's own file in this folder."""
    for file in sorted(files_under(Path(), paths.RAW) - set(map(paths.raw, params.markets))):
        kept = set_aside(file, file.read_bytes())
        say(f"`dvc repro` now clears {paths.RAW}. A copy of {file} is {kept}.")


def _commit(changed: list[Path], params: Params) -> bool:
    """Through an index of its own, which leaves alone whatever the user has staged.

    Left uncommitted, the removals would make `git stash` and `dvc exp run` delete the files.
    """

    def stage(**index: str) -> None:
        records = [*RECORDS, *own_prices.files(params)]
        git.run("rm", "-r", "--cached", "--force", "--ignore-unmatch", "--", *records, **index)
        git.run("add", "--force", "--", *changed, **index)

    with TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run("read-tree", "HEAD", **index)
        stage(**index)
        tree = git.text("write-tree", **index)
    if is_new := tree != git.text("rev-parse", "HEAD^{tree}"):
        message = "-m", "Upgrade the study"
        commit = git.text("commit-tree", tree, "-p", "HEAD", *message, **git.identity())
        git.run("update-ref", *message, "HEAD", commit, **git.identity())
    stage()
    return is_new
