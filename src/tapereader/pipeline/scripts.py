"""Find and load the scripts in `stages/`."""

from functools import cache
from pathlib import Path
from types import ModuleType

from tapereader.errors import TapereaderError, suggest
from tapereader.params.study import Params
from tapereader.pipeline.declaration import Stage

PACKAGE = Path(__file__).parents[1]
TOP_LEVEL = PACKAGE / "top_level" if (PACKAGE / "top_level").is_dir() else PACKAGE.parents[1]
"""The checkout's, or the part of it that `pyproject.toml` puts in the wheel."""
PREPARE = "prepare"
STAGES = ("ingest", "validate", "features", "split", "train", "evaluate", "signals", "report")
"""Those that follow `prepare`, in order."""


@cache
def load(script: str) -> ModuleType:
    file, module = TOP_LEVEL / f"stages/{script.replace('.', '/')}.py", ModuleType(script)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def declared(stage: str) -> Stage:
    if stage not in (PREPARE, *STAGES):
        raise TapereaderError(f"There is no stage '{stage}'. {suggest(stage, STAGES)}")
    return load(stage).STAGE


def items_of(stage: str, params: Params) -> list[str]:
    """What a `foreach` stage runs for, or one empty name."""
    table = declared(stage).foreach
    return list(getattr(params, table)) if table else [""]


def script_for(stage: str, item: str, params: Params) -> str:
    """The stage's own, unless the item is CartPole or one of its runs."""
    if item not in (items := items_of(stage, params)):
        raise TapereaderError(f"{stage} has no '{item}'. {suggest(item, filter(None, items))}")
    market = params.runs[item].market if declared(stage).foreach == "runs" else item
    return f"cartpole.{stage}" if item and market not in params.price_markets else stage


def run(stage: str, params: Params, item: str = "") -> None:
    """With no guard."""
    load(script_for(stage, item, params)).run(params, *filter(None, [item]))
    if not params.price_markets and not item:
        for output in declared(stage).writes:
            if output.cache and not output.path.suffix:
                keep(output.path)


def keep(folder: Path) -> None:
    """DVC needs the folder even if nothing belongs in it, and warns on every run if it is empty."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / ".keep").touch()


def filled_in(path: Path, stage: str, item: str, params: Params) -> Path:
    """A declared path, as DVC reads it for one market or run."""
    text = str(path).replace("${key}", item)
    if declared(stage).foreach == "runs":
        for key, value in params.runs[item]:
            text = text.replace(f"${{item.{key}}}", value)
    return Path(text)


def output_places() -> list[Path]:
    """Where `dvc repro` may delete or replace what it finds, so no file of the user's is safe."""
    written = (own.path.parts for stage in (PREPARE, *STAGES) for own in declared(stage).writes)
    return sorted({Path(*parts[: 2 if parts[0] == "data" else 1]) for parts in written})
