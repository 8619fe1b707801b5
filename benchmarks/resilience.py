"""What is too slow for the tests: kills, a full disk, bad replies, Dask and clean installs.

Each check fails by an assertion. `python -m benchmarks.resilience kills` runs one alone.
"""

import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tapereader.flows.locks import RUN_LOCK
from tapereader.flows.update import UNFINISHED
from tests.flows import world
from tests.flows.served import serving
from tests.flows.world import contents, results, run, stages_run

CHECKOUT = Path(__file__).parents[1]
KILLS = 20
REFRESH = "tapereader", "refresh"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Scene:
    """A study that has published once, and a vendor that has since had a bar and a dividend."""

    def __init__(self, folder):
        self.folder, self.vendor = folder, world.Vendor()
        os.environ.update(self.vendor.environment, PREFECT_HOME=str(folder / "prefect"))
        self.start = world.make_study(folder / "start")
        run(self.start, *REFRESH)
        self.vendor.bars, self.vendor.dividend = self.vendor.bars + 1, 0.0123
        self._undisturbed = {}

    def fresh(self, retrain=False, folder=None):
        folder = folder or self.folder / "study"
        shutil.rmtree(folder, ignore_errors=True)
        world.copy_study(self.start, folder)
        if retrain:
            world.edit_params(folder, "agents", "one", steps=6)
        return folder

    def undisturbed(self, retrain=False):
        """The results of a refresh that nothing disturbs, and its seconds."""
        if retrain not in self._undisturbed:
            study, begun = self.fresh(retrain, self.folder / "undisturbed"), time.monotonic()
            trained = any("train" in stage for stage in stages_run(run(study, *REFRESH)))
            assert trained == retrain
            self._undisturbed[retrain] = results(study), time.monotonic() - begun
        return self._undisturbed[retrain]

    def check_recovery(self, study, retrain=False):
        """Nothing was lost or torn, and the next run ends as an undisturbed one does."""
        old, (new, _) = contents(self.start, "data", "reports"), self.undisturbed(retrain)
        left = contents(study, "data/store", "reports")
        for name in contents(self.start, "data/store", "reports"):
            assert left.get(name) in (old[name], new[name]), name
        run(study, *REFRESH)
        assert contents(self.start, "forward").items() < contents(study, "forward").items()
        found = results(study)
        assert found == new, [name for name in found | new if found.get(name) != new.get(name)]


def kills(scene):
    """SIGKILL at random moments: of every process, the first alone, or one that it started."""
    chance, landed, missed = random.Random(0), 0, 0
    while landed < KILLS:
        retrain = landed % 4 == 3
        delay, study = chance.uniform(0, scene.undisturbed(retrain)[1]), scene.fresh(retrain)
        with world.background(study, *REFRESH, **QUIET) as refresh:
            with suppress(subprocess.TimeoutExpired):
                refresh.wait(delay)
                missed += 1
                continue
            first, started = psutil.Process(refresh.pid), world.descendants(refresh)
            victims = [[first, *started], [first], [chance.choice(started or [first])]]
            for victim in victims[landed % 3]:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
            refresh.wait(120)
            world.wait_until(lambda started=started: world.all_ended(started), 60)
        scene.check_recovery(study, retrain)
        landed += 1
        print(f"  kill {landed}, {delay:.1f} s in: recovered", flush=True)
    return {"recovered": landed, "came_after_the_end": missed}


def users_dvc(scene):
    """The user's own DVC, started at random moments of a refresh. Neither may fail."""
    chance, gave_way = random.Random(0), 0
    for command in [("repro",), ("exp", "run"), ("checkout", "--force", "--allow-missing")] * 2:
        delay, study = chance.uniform(0.2, 0.8) * scene.undisturbed()[1], scene.fresh()
        world.commit(study)
        with world.background(study, *REFRESH, stdout=subprocess.PIPE) as refresh:
            time.sleep(delay)
            run(study, "dvc", *command)
            gave_way += "Waiting for your DVC" in refresh.stdout.read()
            assert refresh.wait() == 0
        assert results(study) == scene.undisturbed()[0]
        print(f"  dvc {' '.join(command)}, {delay:.1f} s in: both ended well", flush=True)
    return {"gave_way": gave_way}


@contextmanager
def small_disk(folder):
    """None where mounting is not allowed. It needs root, and a container may forbid even that."""
    folder.mkdir()
    mount = "mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder.name
    if world.attempt(folder.parent, *mount).returncode:
        yield None
        return
    try:
        yield folder
    finally:
        run(folder.parent, "umount", folder.name)


def full_disk(scene):
    """A real file system that fills up at different points of a refresh."""
    rooms = [0, 40_000, 80_000, 140_000, 300_000, 3_000_000, 7_000_000]
    failures = 0
    with small_disk(scene.folder / "disk") as disk:
        if not disk:
            return {"skipped": "not allowed to mount a file system"}
        for room in rooms:
            study = scene.fresh(folder=disk / "study")
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
            done = world.attempt(study, *REFRESH)
            failures += bool(done.returncode)
            print(f"  {room:,} bytes free: {done.stdout.splitlines()[-1]}", flush=True)
            (disk / "filler").unlink()
            scene.check_recovery(study)
    return {"recovered": len(rooms), "failed_for_room": failures}


def bad_replies(scene):
    study = scene.fresh()
    before = world.computed(study)
    for scene.vendor.fault in world.FAULTS:
        assert world.attempt(study, *REFRESH).returncode and world.computed(study) == before
    scene.vendor.fault = None
    run(study, *REFRESH)
    # The store also keeps the bad bar that the vendor took back.
    assert scene.undisturbed()[0].items() <= results(study).items()
    return {"recovered": len(world.FAULTS)}


def dask(scene):
    """Three runs and a search: by DVC alone, on a local cluster, and on a scheduler's workers."""

    def larger_study(**schedule):
        study = scene.fresh()
        small = {"seeds": 2, "steps": 20, "iterations": 2}
        world.edit_params(study, "agents", **{a: small | {"algorithm": a} for a in ("pg", "ppo")})
        world.edit_params(study, "agents", "one", steps=6)
        runs = {agent: {"market": "pair", "agent": agent} for agent in ("pg", "ppo")}
        world.edit_params(study, "runs", **runs)
        world.edit_params(study, "schedule", **schedule)
        return study

    def outcome(study):
        run(study, "tapereader", "tune", "pg", "--trials", "2")
        return contents(study, "models", "reports", "tuning")

    run(study := larger_study(), "dvc", "repro")
    expected = outcome(study)
    rerun = *REFRESH, "--no-fetch"
    study = larger_study(workers=2)
    assert run(study, *rerun).count("trained on Dask") == 3
    assert outcome(study) == expected
    with world.dask_cluster(scene.folder / "dask") as (address, workers):
        study = larger_study(scheduler=address)
        with world.background(study, *rerun, stdout=subprocess.PIPE) as refresh:
            world.kill_a_busy_worker(workers)
            assert refresh.stdout.read().count("trained on Dask") == 3 and refresh.wait() == 0
        assert outcome(study) == expected
    return {"identical_files": len(expected)}


def served(scene):
    """Under Prefect: a failure with its retry, a killed run, Dask tasks, and a killed server."""
    study, vendor = scene.fresh(retrain=True), scene.vendor
    yearly = {"cron": "0 0 29 2 *", "retries": 1, "retry_seconds": 0, "workers": 1}
    world.edit_params(study, "schedule", **yearly)
    vendor.fault, vendor.posts = "rate_limited", []
    marker = study / UNFINISHED
    with serving(study) as (serve, server):
        failed = server.next_run("refresh")
        assert failed["state_type"] == "FAILED" and "Retry 1/1" in server.log(failed)
        assert len(vendor.posts) == 1 and "429" in vendor.posts[0]["error"]
        vendor.fault = None

        (study / "params.yaml").touch()
        world.wait_until(marker.exists)
        next(one for one in world.descendants(serve) if _holds(one, study)).kill()
        assert server.next_run("rerun")["state_type"] == "CRASHED"
        world.wait_until(lambda: len(vendor.posts) == 2)

        assert "was trained on Dask" in run(study, *REFRESH)
        assert server.next_run("refresh")["state_type"] == "COMPLETED"
        world.wait_until(lambda: "train first" in str(server.ask("task_runs")))
        assert results(study) == scene.undisturbed(retrain=True)[0]

        (study / "params.yaml").touch()
        killed = world.wait_until(lambda: marker.exists() and marker.read_text())
        started = world.descendants(serve)
        serve.kill()
        world.wait_until(lambda: world.all_ended(started), 60)
    with serving(study) as (serve, server):
        world.wait_until(lambda: len(vendor.posts) == 3)
        [old] = server.ask("flow_runs", flow_runs={"id": {"any_": [killed]}})
        assert old["state_type"] == "CRASHED"
        _work_pool(scene, server)
    return {"failed": 1, "crashed": 2}


def _holds(process, study):
    with suppress(psutil.Error):
        return str(study / RUN_LOCK) in [file.path for file in process.open_files()]


def _work_pool(scene, server):
    study, pool = scene.fresh(folder=scene.folder / "pooled"), "tapereader"
    api = {"URL": f"{server.address}/api", "AUTH_STRING": ":".join(server.login)}
    settings = {f"PREFECT_API_{key}": value for key, value in api.items()}
    options = {"env": os.environ | settings | {"PWD": str(study)}}
    run(study, "prefect", "work-pool", "create", "--type", "process", pool, **options)
    run(study, "prefect", "--no-prompt", "deploy", "--all", **options)
    run(study, "prefect", "deployment", "run", "refresh/tapereader", **options)
    run(scene.folder, "prefect", "worker", "start", "--pool", pool, "--run-once", **options)
    assert results(study) == scene.undisturbed()[0]


def installs(scene):
    """From a wheel and from a git URL, with no compiler, then the default study."""
    uv = shutil.which("uv", path=f"{CHECKOUT / '.uv/bin'}{os.pathsep}{os.environ['PATH']}")
    run(CHECKOUT, uv, "build", "--wheel", "--out-dir", scene.folder)
    sources = {"wheel": next(scene.folder.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}
    seconds = {}
    for name, source in sources.items():
        (home := scene.folder / name).mkdir()
        run(home, uv, "venv", "--python", sys.executable, "venv")
        # Only what git needs is on the path, so no compiler is.
        for tool in ("git", "sh", "basename", "sed", "uname"):
            (home / "venv/bin" / tool).symlink_to(shutil.which(tool))
        clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        clean |= {"PATH": str(home / "venv/bin"), "VIRTUAL_ENV": str(home / "venv")}
        run(home, uv, "pip", "install", "--compile-bytecode", source, env=clean)
        run(home, "tapereader", "init", "study", env=clean)
        begun = time.monotonic()
        run(home / "study", "dvc", "repro", env=clean)
        seconds[name] = time.monotonic() - begun
        assert (home / "study/reports/signals.csv").is_file()
    return {"default_study_seconds": seconds}


CHECKS = (kills, users_dvc, full_disk, bad_replies, dask, served, installs)


def measure(names=()):
    with TemporaryDirectory() as folder:
        scene, figures = Scene(Path(folder).resolve()), {}
        for check in CHECKS:
            if not names or check.__name__ in names:
                figures[check.__name__] = check(scene)
                print(f"  {check.__name__}: {figures[check.__name__]}", flush=True)
        return figures


if __name__ == "__main__":
    measure(sys.argv[1:])
