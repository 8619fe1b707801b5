"""`tapereader serve`: a Prefect server if none is configured, and the deployments beside it."""

import hashlib
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from filelock import FileLock

from tapereader.errors import TapereaderError
from tapereader.flows import processes
from tapereader.flows.locks import try_lock
from tapereader.flows.state import STATE, make_state_folder
from tapereader.params.study import load_params
from tapereader.storage import read_json, write_json, write_text

LOOPBACK = "127.0.0.1"
USUAL_PORT = 4200
START_SECONDS = 180
STOP_SECONDS = 20
SERVING_LOCK = STATE / "serving.lock"
SERVING = STATE / "serving.json"
SERVER_LOG = STATE / "server.log"
PASSWORD = STATE / "password"
"""Prefect's `name:password`. Whoever has it can make the server run any command as the user."""
Settings = dict[str, str]


def serve(port: int | None) -> None:
    """Returns after Ctrl-C or SIGTERM, with every process that it started ended."""
    from prefect.settings import get_current_settings

    load_params()
    make_state_folder()
    if not try_lock(lock := FileLock(SERVING_LOCK)):
        raise TapereaderError("This study is already being served.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.callback(lock.release)
        SERVING.unlink(missing_ok=True)
        STATE.chmod(0o700)  # It holds the password, and the server's own database.
        configured, name = get_current_settings(), _deployment_name()
        children: list[subprocess.Popen[str]] = []
        if configured.api.url:
            require_configured_server()
            # Other studies may share that server, from folders of the same name.
            place = f"{socket.gethostname()}:{Path.cwd()}"
            name += f"-{hashlib.sha256(place.encode()).hexdigest()[:6]}"
            address, settings = configured.ui_url, {"PREFECT_API_URL": configured.api.url}
        else:
            address = f"http://{LOOPBACK}:{_free_port(port)}"
            settings = _server_settings(address)
            print("Starting a Prefect server.", flush=True)
            children.append(stack.enter_context(_server(address, settings)))
        write_json(SERVING, settings)
        SERVING.chmod(0o600)
        print(f"Prefect's UI is at {address}. Ctrl-C stops serving.", flush=True)
        if not configured.api.url:
            print(f"It asks for a password, which is in {PASSWORD.resolve()}", flush=True)
        runner = _running("tapereader.flows.deployments:main", name, settings=settings)
        children.append(stack.enter_context(runner))
        while all(child.poll() is None for child in children):
            time.sleep(0.5)
        raise TapereaderError(f"Prefect stopped by itself. See above, or {SERVER_LOG}.")
    print("Stopped.")


def served_settings() -> Settings:
    """How to reach the server of this study's running `serve`. Empty if there is none."""
    if not SERVING.is_file():
        return {}
    if try_lock(lock := FileLock(SERVING_LOCK)):
        lock.release()
        return {}
    return read_json(SERVING)


def require_configured_server() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if fault := client.api_healthcheck():
            raise TapereaderError(
                f"No Prefect server answers at {client.api_url}: {fault}. "
                "Start it, or unset PREFECT_API_URL."
            )


def _deployment_name() -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in Path.cwd().name) or "study"


def _server_settings(address: str) -> Settings:
    home = STATE.resolve() / "prefect"
    home.mkdir(exist_ok=True)
    password = _password()
    return {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any web page that the user opens could make the server run commands.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5",
    }


def _password() -> str:
    """Made once for a study, so that a browser can remember it. The user may write their own."""
    if not (PASSWORD.is_file() and PASSWORD.read_text(encoding="utf-8").strip()):
        write_text(PASSWORD, f"admin:{secrets.token_urlsafe(24)}\n")
    PASSWORD.chmod(0o600)
    if not (password := PASSWORD.read_text(encoding="utf-8").strip()).isascii():
        raise TapereaderError(f"Prefect takes only ASCII passwords. Change or delete {PASSWORD}.")
    return password


def _free_port(wanted: int | None) -> int:
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError), socket.create_server((LOOPBACK, port)) as probe:
            return probe.getsockname()[1]
    raise TapereaderError(f"Port {wanted} is not free. Choose another with --port.")


@contextmanager
def _server(address: str, settings: Settings) -> Iterator[subprocess.Popen[str]]:
    command = "server", "start", "--host", LOOPBACK, "--port", address.rpartition(":")[2]
    with (
        SERVER_LOG.open("w") as log,
        _running("prefect", *command, settings=settings, stdout=log, stderr=log) as server,
    ):
        deadline = time.monotonic() + START_SECONDS
        while not _answers(f"{address}/api/health"):
            if server.poll() is not None or time.monotonic() > deadline:
                raise TapereaderError(f"The Prefect server did not start. See {SERVER_LOG}.")
            time.sleep(0.25)
        yield server


@contextmanager
def _running(program: str, *arguments: str, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """In a session of its own, so that Ctrl-C stops the runs before the server they report to."""
    with processes.started(program, *arguments, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)


def _answers(address: str) -> bool:
    with suppress(OSError), build_opener(ProxyHandler({})).open(address, timeout=5):
        return True
    return False
