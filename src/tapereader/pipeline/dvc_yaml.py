"""The text of `dvc.yaml`, from what the scripts in `stages/` declare."""

from io import StringIO
from textwrap import indent
from typing import Any

from ruamel.yaml import YAML

from tapereader.pipeline import paths, scripts
from tapereader.pipeline.declaration import Output
from tapereader.pipeline.pipeline_format import FORMAT, PIPELINE
from tapereader.storage import write_text

HEAD = f"""\
# The pipeline of every study. Change params.yaml, not this file: Tapereader writes it from its
# scripts in stages/, one for each stage.
#
# `prepare` checks params.yaml and writes a fingerprint for each other stage: a hash of the code
# that it runs, yours included, of its settings with their defaults, and of your own files.
#
# Downloads, the forward log and tuning trials are no stage's output, so DVC never rolls them back.
# Folders where you may keep files of your own are `cache: false`, so that DVC never clears them.
vars:
  - study_format: {FORMAT} # `tapereader upgrade` raises it.

stages:
"""
PLOTS = f"""\
plots:
  - {paths.PLOTS.as_posix()}:
      template: {paths.PLOT_TEMPLATE.as_posix()}
      x: timestamp
      y: wealth
"""


def text() -> str:
    yaml, blocks = YAML(), []
    yaml.indent(sequence=4, offset=2)
    for name in (scripts.PREPARE, *scripts.STAGES):
        yaml.dump({name: _entry(name)}, block := StringIO())
        purpose = str(scripts.load(name).__doc__).splitlines()[0]
        blocks.append(indent(f"# {purpose}\n{block.getvalue()}", "  "))
    return HEAD + "\n".join([*blocks, PLOTS])


def _entry(name: str) -> dict[str, Any]:
    stage, is_first = scripts.declared(name), name == scripts.PREPARE
    item = "${key}" if stage.foreach else ""
    deps = [] if is_first else [paths.fingerprint(name, item), *stage.reads]
    keys = {
        "cmd": f"tapereader stage {name} {item}".rstrip(),
        "always_changed": is_first,
        "params": list(stage.params),
        "deps": [path.as_posix() for path in deps],
        "outs": [_output(own) for own in stage.writes if not own.is_metrics],
        "metrics": [_output(own) for own in stage.writes if own.is_metrics],
    }
    entry = {key: value for key, value in keys.items() if value}
    return {"foreach": f"${{{stage.foreach}}}", "do": entry} if stage.foreach else entry


def _output(output: Output) -> Any:
    options = {"persist": True} if output.persist else {}
    options |= {} if output.cache else {"cache": False}
    return {output.path.as_posix(): options} if options else output.path.as_posix()


if __name__ == "__main__":
    write_text(PIPELINE, text())
