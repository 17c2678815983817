"""When a task is given up, against a scripted cluster."""

from types import SimpleNamespace
from unittest import mock

import pytest

from odpipe.compute.watchdog import Watchdog


class Cluster:
    def __init__(self):
        self.queues, self.held, self.revoked, self.waiting, self.reasons = {"g": ["gpu"]}, {}, [], 0, []
        self.app = app = mock.MagicMock()
        inspect = app.control.inspect()
        inspect.active_queues = lambda: {
            worker: [{"name": name} for name in names] for worker, names in self.queues.items()
        }
        inspect.query_task = lambda *_: self.held
        inspect.revoked = lambda: {"g": self.revoked}
        app.backend.mark_as_failure.side_effect = lambda *_: setattr(app.AsyncResult(), "state", "FAILURE")
        channel = app.connection_for_read().__enter__().default_channel
        channel.queue_declare = lambda _: SimpleNamespace(message_count=self.waiting)
        self.watchdog = Watchdog(app, self.reasons.append)
        self.watchdog.follow("task", "gpu")

    def wait(self, rounds=30):
        """Why the task was failed within so many rounds, if it was."""
        for _ in range(rounds):
            self.watchdog.ask()
        assert self.app.backend.mark_as_failure.call_count == len(self.reasons) <= 1
        return "".join(self.reasons)


@pytest.fixture
def cluster():
    return Cluster()


def test_a_task_waits_for_as_long_as_a_worker_is_busy(cluster):
    cluster.waiting = 1
    assert not cluster.wait()


def test_a_long_fit_survives_missed_rounds(cluster):
    cluster.held = {"g": {"task": "active"}}
    assert not cluster.wait()
    with mock.patch.multiple(cluster, queues={}, held={}):
        assert not cluster.wait(3)
    assert not cluster.wait()


def test_a_restarted_worker_has_lost_its_task(cluster):
    cluster.held = {"g": {"task": "active"}}
    cluster.wait(2)
    cluster.held, cluster.waiting = {"g": {}}, 3
    assert cluster.wait() == "The worker g was lost during a step."


def test_a_task_that_is_neither_queued_nor_held_is_lost(cluster):
    assert "was lost before it reported" in cluster.wait()


def test_a_queued_task_fails_when_its_last_worker_goes(cluster):
    cluster.waiting = 1
    cluster.wait(2)
    cluster.queues = {}
    assert cluster.wait().startswith("No worker serves the queue gpu.")


def test_a_revoked_task_that_runs_on_is_stopped(cluster):
    cluster.held, cluster.revoked = {"g": {"task": "active"}}, ["task"]
    cluster.wait(1)
    cluster.app.control.revoke.assert_called_once_with(["task"], terminate=True)
