"""The wheel, used outside the checkout. `make bench ONLY=resilience` tries clean installs."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.build import build_wheel

from tests.flows.world import contents, run

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(CHECKOUT)
        zipfile.ZipFile(folder / build_wheel(str(folder))).extractall(folder / "site")
    return folder / "site"


def python(site, folder, *arguments):
    return run(folder, sys.executable, *arguments, env=os.environ | {"PYTHONPATH": str(site)})


def tapereader(site, folder, *arguments):
    script = (
        f"from tapereader import cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"
    )
    return python(site, folder, "-c", script, *arguments)


@pytest.fixture(scope="module")
def study(unpacked):
    tapereader(unpacked, unpacked.parent, "init", "study")
    return unpacked.parent / "study"


def test_init_from_the_wheel_gives_the_checkouts_own_study(unpacked, study):
    """The checkout is a study too, and so has copies of the templates."""
    default = unpacked / "tapereader/templates/studies/default.yaml"
    assert default.read_bytes() == (CHECKOUT / "params.yaml").read_bytes()
    for name in ("dvc.yaml", "prefect.yaml", ".dvc/plots/wealth_plot.json"):
        assert (study / name).read_bytes() == (CHECKOUT / name).read_bytes()
    assert (unpacked / "tapereader/report/assets/page.html").is_file()
    assert not any(path.is_symlink() for path in (CHECKOUT / "src").rglob("*"))


def test_an_upgrade_makes_stale_only_the_stages_that_run_the_changed_code(
    unpacked, study, tmp_path
):
    site = Path(shutil.copytree(unpacked, tmp_path / "site"))

    def fingerprints():
        tapereader(site, study, "stage", "prepare")
        return contents(study / "data/fingerprints", "").items()

    before = fingerprints()
    for name in ("agents/algorithms/ppo.py", "signals/forward.py", "flows/update.py"):
        with (site / "tapereader" / name).open("a") as file:
            file.write("NEW = 1\n")
    changed = {name for name, _ in fingerprints() - before}
    assert changed == {"train/ppo.json", "signals.json", "all.json"}
