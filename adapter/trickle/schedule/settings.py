"""The scheduler's settings, as the profile's `scheduler` mapping gives them."""

from __future__ import annotations

from dataclasses import dataclass

from trickle.config import COUNT, FLAG, SECONDS, TEXT, Options, Reader, option
from trickle.errors import Code, TrickleError

_PORT = Reader(
    "a port number",
    lambda value: int(str(value)) if str(value).isdigit() and int(str(value)) < 65536 else None,
)


def _url(value: object) -> object:
    """The usual refusal would repeat the URL, which may hold a secret."""
    if not str(value).startswith(("http://", "https://")):
        raise TrickleError(Code.INVALID_CONFIG, "`webhook` is not an http or https URL", "Correct it.")
    return value


_URL = Reader("an http or https URL", _url)


@dataclass(frozen=True)
class Settings(Options):
    """`docs/scheduling.md` says what each one means."""

    scheduler_interval_ms: int = option(1000, COUNT)
    default_schedule_seconds: int = option(60, COUNT)
    max_concurrent_refreshes: int = option(4, COUNT)
    max_consecutive_errors: int = option(3, COUNT)
    auto_backoff: bool = option(True, FLAG)
    watermark_holdback_timeout: float = option(0.0, SECONDS)
    buffer_alert_threshold: int = option(1_000_000, COUNT)
    metrics_port: int | None = option(None, _PORT)
    metrics_address: str = option("127.0.0.1", TEXT)
    connect_port: int | None = option(None, _PORT)
    webhook: str | None = option(None, _URL)
    webhook_refreshes: bool = option(False, FLAG)
