"""Finds the host of a warehouse; and starts, replaces or ends a kept one."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from trickle.errors import Code, TrickleError
from trickle.spark.hosting import address, wire
from trickle.spark.hosting.address import Address, Role
from trickle.spark.hosting.fit import fit_of, version
from trickle.spark.hosting.guest import Guest, HostGoneError, ask, send
from trickle.spark.hosting.launch import Order, launched
from trickle.spark.session import server
from trickle.spark.session.settings import Placement
from trickle.spark.session.warehouse import Warehouse

_log = logging.getLogger("trickle")

_SECONDS_APART, _MOST_NAMED = 0.2, 5


def reach(
    placement: Placement, conf: Mapping[str, str], keep_seconds: int | None, joins_server: bool = True
) -> Guest | None:
    """None if this process is to start a Spark of its own, or to reach a server over Spark Connect."""
    warehouse = placement.warehouse
    if warehouse.is_occupied_here or warehouse.root in address.keeping or server.is_own(warehouse):
        return None
    fit, asked = None, None
    with ExitStack() as starting:
        while not server.address(placement):
            kept = address.kept(warehouse)
            if kept is None and not (keep_seconds and placement.embedded):
                return None
            fit = fit or fit_of(placement, conf)
            if kept is None:
                assert keep_seconds
                if starting.enter_context(launched(Order(placement, conf, fit, keep_seconds))):
                    told = "Spark stays up for %s after each command, for the next. `trickle stop` ends it."
                    _log.info(told, _in_words(keep_seconds))
                continue
            changed = [part for part in fit | kept.fit if kept.fit.get(part) != fit.get(part)]
            if not changed and keep_seconds != 0:
                with suppress(HostGoneError):
                    return Guest(kept, conf, keep_seconds)
            is_in_use = dismiss(kept)
            if asked != kept:
                asked = kept
                _tell_of_end(warehouse, changed, is_in_use)
            time.sleep(_SECONDS_APART)
    served = address.read(warehouse, Role.SERVER) if joins_server else None
    return Guest(served, conf, None) if served and served.fit["version"] == version() else None


def dismiss(kept: Address) -> bool:
    """It takes no more guests, and ends when those that it has are gone. Gives whether it has any."""
    try:
        return bool(ask(kept, "leave"))
    except HostGoneError:
        return False


def stop(warehouse: Warehouse) -> Role | None:
    """Returns once it has ended, with what it was."""
    # A server that is starting may be waiting for the kept Spark's guests.
    early = _end(address.kept(warehouse, waits=False))
    if not server.published(warehouse):
        return Role.KEPT if _end(address.kept(warehouse)) or early else None
    if not _end(address.read(warehouse, Role.SERVER)):
        cause = f"The `trickle serve` on {warehouse.root} is ending already, or is of an earlier release"
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, "Wait for it, or end it with SIGTERM or Ctrl-C.")
    return Role.SERVER


def _end(host: Address | None) -> bool:
    if host:
        with suppress(HostGoneError, *wire.BROKEN), send(host, "stop") as line:
            if line.recv():
                _log.info("Waiting for the work that is running.")
            # The line closes with the process.
            line.recv()
    return host is not None


def _tell_of_end(warehouse: Warehouse, changed: list[str], is_in_use: bool) -> None:
    if changed:
        _log.info(
            "Ending the kept Spark, which differs from this command in: %s.", ", ".join(changed[:_MOST_NAMED])
        )
    if is_in_use:
        _log.warning("Another process is using the warehouse %s; waiting for it to end", warehouse.root)


def _in_words(seconds: int) -> str:
    return f"{seconds} s" if seconds % 60 else f"{seconds // 60} min"
