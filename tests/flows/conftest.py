import os

import pytest
from filelock import FileLock

from tests.flows import world
from tests.flows.warm_shell import warm_shell


@pytest.fixture(scope="package")
def _vendor():
    vendor = world.Vendor()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PREFECT_API_URL", raising=False)
        for name, value in vendor.environment.items():
            patch.setenv(name, value)
        yield vendor
    vendor.shutdown()


@pytest.fixture
def vendor(_vendor):
    _vendor.reset()
    return _vendor


@pytest.fixture(scope="package")
def _shell():
    with warm_shell() as folder:
        yield {"SHELL": str(folder / "shell"), "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def quick(_shell, monkeypatch):
    """Commands and stages start without their imports, and git knows who commits."""
    for name, value in _shell.items():
        monkeypatch.setenv(name, value)
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "test@example.com")


@pytest.fixture
def old_study(quick, vendor, tmp_path, monkeypatch):
    folder = world.unpack_old_study(tmp_path / "old")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="package")
def finished(_vendor, _shell, tmp_path_factory):
    """A study made by a plain `dvc repro`, once for all test processes."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "finished"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            _vendor.reset()
            world.run(world.make_study(folder), "dvc", "repro", env=os.environ | _shell)
    return folder


@pytest.fixture
def study(finished, vendor, tmp_path, monkeypatch):
    folder = world.copy_study(finished, tmp_path / "study")
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.chdir(folder)
    return folder
