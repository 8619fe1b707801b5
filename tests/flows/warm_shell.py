"""A shell for DVC that starts each stage from a process which has already done the imports.

The stage is the real command, in a process of its own. Imports are most of its time.
"""

import ast
import json
import os
import pkgutil
import shlex
import socket
import subprocess
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

CLIENT = """
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b" "], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[-1], os.getcwd(), dict(os.environ)]).encode())
    server.shutdown(socket.SHUT_WR)
    sys.exit(int(server.recv(8) or 1))
"""


@contextmanager
def warm_shell():
    """The path to give as `SHELL`."""
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        client, shell = Path(folder, "client.py"), Path(folder, "warm")
        client.write_text(CLIENT.format(address=address))
        shell.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", str(client)])} "$@"')
        shell.chmod(0o700)
        with subprocess.Popen([sys.executable, "-P", __file__], stdin=listener) as server:
            try:
                yield str(shell)
            finally:
                server.kill()


def _serve(listener):
    from tapereader import cli
    from tapereader.pipeline.scripts import TOP_LEVEL

    # TensorFlow, which `train` imports, does not survive a fork.
    for script in set(TOP_LEVEL.glob("stages/*.py")) - {TOP_LEVEL / "stages/train.py"}:
        for node in ast.walk(ast.parse(script.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                exec(ast.unparse(node), {})
    for module in ("pipeline.guard", "prices.reader", "prices.sources.history"):
        pkgutil.resolve_name(f"tapereader.{module}")
    while True:
        connection, _ = listener.accept()
        with connection:
            if not (child := os.fork()):
                os._exit(_run(cli.main, connection))
            connection.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _run(main, connection):
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
    command, folder, environment = json.load(connection.makefile())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = shlex.split(command)
    try:
        main()
    except SystemExit as end:
        if not end.code:
            return 0
        print(end.code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
    return 1


if __name__ == "__main__":
    _serve(socket.socket(fileno=os.dup(0)))
