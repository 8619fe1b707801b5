"""`tapereader`, `dvc` and a shell for stages, started from a process that has done the imports.

Each is the real command, in a process of its own. Imports are most of its time.
"""

import gc
import json
import os
import pkgutil
import shlex
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

CLIENT = """
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b" "], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(int(server.recv(8) or 1))
"""
LIBRARIES = """
arch.bootstrap celery.app dulwich.porcelain dvc.cli.parser dvc.repo.experiments.queue.celery
dvc.repo.index dvc.repo.plots dvc.repo.reproduce dvc.utils.hydra dvc_render exchange_calendars hydra
matplotlib.backends.backend_agg matplotlib.figure networkx pandera.backends.pandas.container
pandera.pandas pandera.strategies.pandas_strategies pyarrow.dataset pyarrow.parquet pygit2 requests
skfolio.optimization sklearn.preprocessing tenacity
"""
"""Those that commands import only when they need them. A name that is gone costs only time."""
NOT_BEFORE_A_FORK = ("tensorflow", "prefect", "distributed")


@contextmanager
def warm_shell():
    """A folder with `tapereader` and `dvc` for the `PATH`, and `shell` to give as `SHELL`."""
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        (client := Path(folder, "client.py")).write_text(CLIENT.format(address=address))
        for name in ("shell", "tapereader", "dvc"):
            command = shlex.join([sys.executable, "-IS", str(client), name])
            Path(folder, name).write_text(f'#!/bin/sh\nexec {command} "$@"')
            Path(folder, name).chmod(0o700)
        with subprocess.Popen([sys.executable, "-P", __file__], stdin=listener) as server:
            try:
                yield Path(folder)
            finally:
                server.kill()


def _serve(listener):
    programs = _import_everything()
    while True:
        connection, _ = listener.accept()
        with connection:
            if not os.fork():
                try:
                    connection.sendall(b"%d" % _run(programs, connection))
                finally:
                    os._exit(0)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _import_everything():
    gc.disable()
    sys.modules.update(dict.fromkeys(NOT_BEFORE_A_FORK))
    ours = pkgutil.walk_packages(import_module("tapereader").__path__, "tapereader.")
    for name in [*(module.name for module in ours), *LIBRARIES.split()]:
        with suppress(ImportError):
            import_module(name)
    for name in NOT_BEFORE_A_FORK:
        del sys.modules[name]
    scripts = entry_points(group="console_scripts")
    programs = {name: scripts[name].load() for name in ("tapereader", "dvc")}
    import_module("tapereader.pipeline.code").code_hash([], ["."])  # It parses each file once.
    gc.freeze()
    gc.enable()
    return programs


def _run(programs, connection):
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
    command, folder, environment = json.loads(connection.makefile().readline())
    threading.Thread(target=_end_with_client, args=[connection], daemon=True).start()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = shlex.split(command[-1]) if command[0] == "shell" else command
    try:
        sys.exit(programs[sys.argv[0]]())
    except SystemExit as end:
        if not isinstance(end.code, str):
            return end.code or 0
        print(end.code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 1


def _end_with_client(connection):
    connection.recv(1)
    os._exit(1)


if __name__ == "__main__":
    _serve(socket.socket(fileno=os.dup(0)))
