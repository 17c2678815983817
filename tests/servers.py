"""Long-running programs for the slow tests, on loopback."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import requests

from tests.support import REPO


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=180):
    """Poll until `condition()` is true, and return it. The limit is generous, for busy machines."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Waited {seconds} s for {what}")
        time.sleep(0.3)
    return result


@dataclass
class Program:
    process: subprocess.Popen
    log: Path

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, condition, what, seconds=180):
        """As `wait_for`, but fails at once, with the program's output, if the program ends first."""

        def check():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"Ended before {what}:\n{self.output}"
            return result

        return wait_for(check, f"{what}; see {self.log}", seconds)

    def kill(self):
        """SIGKILL the program and all that it started, as the end of its container or host would."""
        if self.process.poll() is None:
            for child in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.suspend()  # So that no parent sees a child die, and reports it.
            children = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@contextmanager
def running(command, log, *, env=None, cwd=REPO, **options):
    """Start `command` with its output in the file `log`, and kill it and its children after the block."""
    with log.open("wb") as file:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **options,
        )
    program = Program(process, log)
    try:
        yield program
    finally:
        program.kill()


def graphql(url, query, **variables):
    reply = requests.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()
    assert "errors" not in reply, reply
    return reply["data"]


def has_assets(url):
    with suppress(requests.ConnectionError):
        return graphql(url, "{ assetNodes { id } }")["assetNodes"]


@contextmanager
def dagster_dev(env):
    """Run `dagster dev` in the repository root, with `env` from `dagster_env`. Yields the UI's address."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with running(["dagster", "dev", "--port", port], Path(env["DAGSTER_HOME"], "dev.log"), env=env) as dev:
        dev.wait_for(lambda: has_assets(url), "the definitions to load")
        yield url
