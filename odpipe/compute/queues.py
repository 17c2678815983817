"""The cluster's broker and its queues, as runs and workers both know them."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Self
from urllib.parse import urlsplit

from odpipe.errors import SettingError
from odpipe.logins import without_login

DEFAULT_QUEUE = "dagster"
GPU_QUEUE = "gpu"


def uses_cluster() -> bool:
    """Whether steps go to Celery workers, which they do once a broker is set."""
    return bool(os.environ.get("CELERY_BROKER_URL", "").strip())


@dataclass(frozen=True)
class Broker:
    """The addresses of Redis. They hold a password, so they appear in no message and in no run config."""

    url: str = field(repr=False)
    results_url: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        """Read CELERY_BROKER_URL, and CELERY_RESULT_BACKEND, which defaults to it."""
        if not all(map(find_spec, ("dagster_celery", "redis"))):
            raise SettingError(
                "A cluster needs odpipe's cluster extra. Run `pip install '.[cluster]'` in the repository, "
                "or unset CELERY_BROKER_URL to run on this machine alone."
            )
        url = _redis_url("CELERY_BROKER_URL")
        return cls(url, _redis_url("CELERY_RESULT_BACKEND", url))

    def check(self) -> None:
        """Raise `SettingError` unless both addresses answer and accept their login."""
        import redis

        for variable, url in (("CELERY_BROKER_URL", self.url), ("CELERY_RESULT_BACKEND", self.results_url)):
            try:
                with redis.Redis.from_url(url, socket_timeout=10, socket_connect_timeout=10) as client:
                    client.ping()
            except redis.AuthenticationError:
                problem, remedy = "refused the login", "Correct the password in"
            except redis.RedisError:
                problem, remedy = "does not answer", "Start it, or correct"
            else:
                continue
            address = urlsplit(without_login(url)).netloc
            raise SettingError(f"Redis at {address} {problem}. {remedy} {variable}.")


def _redis_url(variable: str, default: str = "") -> str:
    url = os.environ.get(variable, "").strip() or default
    with suppress(ValueError):  # A port that is no number.
        parts = urlsplit(url)
        database = parts.path.strip("/") or "0"
        if (
            parts.scheme in ("redis", "rediss")
            and parts.hostname
            and parts.port != 0
            and database.isdecimal()
        ):
            return url
    raise SettingError(
        f"{variable} is not {'a Redis URL' if url else 'set'}. Write redis://:PASSWORD@HOST:6379/0, "
        "with any punctuation in the password percent-encoded."
    )
