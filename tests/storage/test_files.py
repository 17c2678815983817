import logging
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from odpipe.storage import files
from odpipe.storage.files import atomic, read_json, write_json

WRITER = """
import pathlib, signal, sys
# In a background job, an earlier Dagster run leaves SIGTERM ignored, and children inherit that.
signal.signal(signal.SIGTERM, signal.SIG_DFL)
from odpipe.storage.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as temporary:
    temporary.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def start_writer(path):
    command = [sys.executable, "-c", WRITER, path, "hunter2"]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    writer.stdout.readline()
    return writer


def test_a_file_is_synced_before_its_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "a.json", []
    monkeypatch.setattr(files, "sync", lambda one: synced.append((one.name, path.exists())))
    write_json(path, 1)
    assert synced == [(".part.a.json", False), (tmp_path.name, True)]


def test_what_killed_writers_leave_does_not_grow_and_is_cleared(tmp_path):
    for kill in (signal.SIGKILL, signal.SIGTERM):
        with start_writer(tmp_path / "a.json") as writer:
            writer.send_signal(kill)
            writer.wait()
        assert names(tmp_path) == [".lock.a.json", ".part.a.json"]
    write_json(tmp_path / "a.json", 1)
    assert names(tmp_path) == ["a.json"]


def test_a_second_writer_waits_and_names_the_first(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with start_writer(path := tmp_path / "a.json") as writer:
        threading.Timer(2, writer.stdin.close).start()
        write_json(path, 1)
    assert (writer.returncode, path.read_text()) == (0, "1")
    holder = f"process {writer.pid} ({Path(sys.executable).name}) on {socket.gethostname()}"
    assert caplog.messages == [f"Waiting for another run: {holder} holds {path}"]


def test_writers_of_one_path_never_mix(tmp_path):
    def write(number):
        with atomic(tmp_path / "a") as temporary, temporary.open("x") as file:
            file.write(str(number % 10) * 100_000)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(200)))
    assert len(set((tmp_path / "a").read_text())) == 1
    assert names(tmp_path) == ["a"]


@dataclass
class Note:
    size: int


def test_json_is_read_as_its_shape_or_not_at_all(tmp_path):
    path = tmp_path / "a.json"
    assert read_json(path, Note) is None
    for damage in (b"", b"\0\0\0", b"\xff", b"[]", b"{}", b'{"size": "x"}'):
        path.write_bytes(damage)
        assert read_json(path, Note) is None
    write_json(path, {"size": 1, "unknown": 2})
    assert read_json(path, Note) == Note(1)
