import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from odpipe.errors import SourceError
from odpipe.sources import pacing
from odpipe.sources.download import Downloader, Remote
from tests.sources.server import FIREWALL, answer

URL = "https://source.test/file"
OK = answer(200, b"DATA")


@pytest.fixture(autouse=True)
def _every_file_exists(server):
    server.otherwise = OK


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each sleep, which pass at once."""
    slept, now = [], time.time
    monkeypatch.setattr(time, "time", lambda: now() + sum(slept))
    monkeypatch.setattr(time, "sleep", lambda seconds: seconds and slept.append(seconds))
    return slept


@pytest.fixture
def patient(downloader):
    return downloader.with_patience(wait_s=60)


CLIENT = """
import sys
from pathlib import Path
from odpipe.sources.download import Downloader
downloader = Downloader(Path(sys.argv[1])).with_patience(interval_s=0.1)
print(flush=True), input()
for _ in range(4):
    downloader.glance(sys.argv[2])
"""


def test_processes_share_a_sources_pace(server, tmp_path):
    command = [sys.executable, "-c", CLIENT, tmp_path / "raw", f"{server.url}/file"]
    clients = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for client in clients:
        client.stdout.readline()
    start = time.monotonic()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda client: client.communicate(b"\n"), clients))
    assert [client.returncode for client in clients] == [0, 0, 0]
    # A busy machine can delay an arrival, but cannot bring one forward.
    assert (np.sort([request.time - start for request in server.requests]) >= 0.1 * np.arange(12)).all()


def test_a_source_has_two_requests_at_a_time(server, tmp_path):
    running, most, lock = set(), [], threading.Lock()

    def slowly(handler):
        with lock:
            running.add(handler)
            most.append(len(running))
        time.sleep(0.1)
        running.remove(handler)
        OK(handler)

    server.otherwise = slowly
    downloader = Downloader(tmp_path / "raw").with_patience(interval_s=0.001)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(downloader.glance, [f"{server.url}/file"] * 6)) == {b"DATA"}
    assert max(most) == 2


def test_a_mirror_is_paced_only_once_it_has_limited_the_rate(server, downloader, waits):
    paced = downloader.with_patience(interval_s=30)
    assert ([paced.glance(URL) for _ in range(3)], waits) == ([b"DATA"] * 3, [])
    server.script("file", answer(429))
    assert [paced.glance(URL) for _ in range(3)] == [b"DATA"] * 3
    assert waits == pytest.approx([30, 30], abs=5)


@pytest.mark.parametrize(
    ("refusal", "said"),
    [(answer(429), "limits the rate"), (answer(403), "403"), (answer(200, FIREWALL), "firewall")],
)
def test_a_refusal_is_waited_out_for_minutes_and_said(server, patient, waits, caplog, refusal, said):
    server.script("file", *[refusal] * 4)
    assert patient.glance(URL) == b"DATA"
    assert waits == pytest.approx([60, 120, 240, 480], abs=5)
    assert [said in message and "Waiting" in message for message in caplog.messages] == [True] * 4
    server.script("file", refusal)
    assert patient.glance(URL) == b"DATA"
    assert waits[4:] == pytest.approx([60], abs=5)


def test_a_request_that_left_while_a_refusal_was_being_noted_doubles_no_wait(tmp_path):
    backoff = pacing.Backoff(tmp_path / "note", 60)
    for _ in range(3):
        backoff.refuse(time.time(), "too many", None)
    assert backoff.remaining_s() == pytest.approx(60, abs=20)


@pytest.mark.parametrize(("retry_after", "wait"), [(10, 10), (86_400, 900), ("soon", 60)])
def test_retry_after_is_obeyed_within_bounds(server, patient, waits, retry_after, wait):
    server.script("file", answer(429, headers={"Retry-After": retry_after}))
    assert patient.glance(URL) == b"DATA"
    assert waits == pytest.approx([wait], abs=5)


@pytest.mark.parametrize("refusal", [answer(429), answer(200, FIREWALL)])
def test_a_lasting_refusal_costs_a_run_its_waits_once(server, patient, waits, refusal):
    server.otherwise = refusal
    for _ in range(3):
        with pytest.raises(SourceError, match="Run again later"):
            patient.glance(URL)
    assert (len(waits), len(server.requests)) == (4, 7)
    time.sleep(3600)
    server.otherwise = OK
    server.script("file", refusal)
    assert patient.glance(URL) == b"DATA"


@pytest.mark.parametrize("refusal", [answer(403), answer(200, FIREWALL, {"Content-Type": "text/html"})])
def test_a_refused_probe_is_an_unknown_size_and_delays_nothing(server, patient, waits, refusal):
    server.script("file", refusal)
    assert patient.size(Remote(URL, print)) == 0
    assert (patient.glance(URL), waits) == (b"DATA", [])


def test_a_limited_probe_holds_back_every_request_to_that_server(server, patient, waits):
    server.script("file", answer(429))
    assert [patient.size(Remote(f"{URL}{number}", print)) for number in range(3)] == [0, 0, 0]
    assert (len(server.requests), waits) == (1, [])
    assert patient.glance(f"{URL}-other") == b"DATA"
    assert waits == pytest.approx([60], abs=5)
