"""A study's folder, with git and DVC set up and ready for `dvc repro`."""

import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.study import PARAMS_FILE, load_params, save_document
from tapereader.pipeline import dvc_yaml, scripts
from tapereader.pipeline.paths import PLOT_TEMPLATE
from tapereader.pipeline.pipeline_format import PIPELINE
from tapereader.records import git, own_prices
from tapereader.scaffold.choices import Choices
from tapereader.scaffold.study_params import TEMPLATES, study_params
from tapereader.storage import append_lines, write_text

DEPLOYMENTS = "prefect.yaml"
IGNORED = ["/data/", "/models/", "/dvc_plots/", "/forward/", "/tuning/"]
IGNORED += ["/reports/index.html", "/reports/signals.csv"]
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def create_study(folder: Path, choices: Choices) -> None:
    files = [PARAMS_FILE.name, ".dvcignore", PIPELINE.name, DEPLOYMENTS]
    places = [*files, ".dvc", *map(Path.as_posix, scripts.output_places())]
    if taken := [name for name in places if (folder / name).exists()]:
        raise TapereaderError(
            f"{folder} already has {', '.join(taken)}, which a study would write over. "
            "Choose a new folder."
        )
    if not shutil.which("git"):
        raise TapereaderError("A study needs git, which is not installed.")
    save_document(study_params(choices, folder), folder / PARAMS_FILE)
    write_text(folder / PIPELINE, dvc_yaml.text())
    shutil.copyfile(scripts.TOP_LEVEL / DEPLOYMENTS, folder / DEPLOYMENTS)
    append_lines(folder / ".gitignore", IGNORED)

    with chdir(folder):
        git.run("init", "--quiet")
        git.ignore(own_prices.files(load_params()))
    _start_dvc(folder)
    (folder / ".dvc/config").write_text(DVC_CONFIG)
    (folder / ".dvcignore").write_text(".draft-*\n")
    (folder / PLOT_TEMPLATE).parent.mkdir()
    shutil.copyfile(TEMPLATES / PLOT_TEMPLATE.name, folder / PLOT_TEMPLATE)
    _commit(folder, [*files, ".gitignore", ".dvc/.gitignore", ".dvc/config", str(PLOT_TEMPLATE)])


def _commit(folder: Path, files: list[str]) -> None:
    """`dvc metrics diff` and `dvc exp run` need a commit to compare with."""
    with chdir(folder):
        git.run("add", "--force", "--", *files)
        git.run("commit", "--no-gpg-sign", "-m", "Start the study", "--", *files, **git.identity())


def _start_dvc(folder: Path) -> None:
    command = sys.executable, "-m", "dvc", "init", "--quiet"
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise TapereaderError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
