import socket
import sys

import pytest

from odpipe.compute.queues import Broker
from odpipe.errors import SettingError


@pytest.mark.parametrize(
    "url",
    [
        "localhost:6379",
        "amqp://u:hunter2@localhost//",
        "redis://:hunter2/x@localhost/0",
        "redis://:hunter2@localhost/db",
        "redis://",
        "redis://[hunter2",
    ],
)
def test_a_bad_url_is_refused_without_showing_it(monkeypatch, url):
    monkeypatch.setenv("CELERY_BROKER_URL", url)
    with pytest.raises(SettingError, match="CELERY_BROKER_URL is not a Redis URL") as error:
        Broker.from_environment()
    assert "hunter2" not in str(error.value)


def test_a_worker_needs_a_broker():
    with pytest.raises(SettingError, match="CELERY_BROKER_URL is not set"):
        Broker.from_environment()


def test_a_broker_that_is_down_is_named_without_its_password(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("CELERY_BROKER_URL", f"redis://:hunter2@{address}/0")
        with pytest.raises(SettingError) as error:
            Broker.from_environment().check()
    assert str(error.value) == f"Redis at {address} does not answer. Start it, or correct CELERY_BROKER_URL."


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dagster_celery", None)
    with pytest.raises(SettingError, match=r"pip install '\.\[cluster\]'"):
        Broker.from_environment()
