"""The program that keeps a Spark, with a stand-in for Spark."""

import logging
import os
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from trickle import Code, TrickleError
from trickle.service import host, keeping, tenancy

log = logging.getLogger("trickle.stand_in")
working = threading.local()


class Engine:
    def __init__(self, visit):
        self._visit = visit

    def status(self, table=None, owner=None):
        return []

    def close(self):
        pass

    def echo(self, value):
        log.info("heard %s", value)
        return value

    def refuse(self):
        raise TrickleError(Code.UNKNOWN_TABLE, "It is not there", "Make it.", "s.t")

    def work(self, marks, chatter=0):
        """Until the test writes `go`, or it is cancelled. It tells how far it is by files in `marks`."""
        Path(marks, "begun").touch()
        for _ in range(chatter):
            log.debug("x" * 100_000)
        while not Path(marks, "go").exists():
            if self._visit.cancelled & {working.tag, None}:
                Path(marks, "cancelled").touch()
                raise TrickleError(Code.SPARK_FAILED, "It was cancelled", "Try again.")
            time.sleep(0.01)
        Path(marks, "done").touch()
        return "done"

    statement = work


class Visit:
    def __init__(self, private):
        self.cancelled, self._private = set(), private

    def tidy(self, is_last):
        with (self._private / "tidied").open("a") as file:
            print(is_last, file=file)

    def engine(self, state_schema):
        return Engine(self)

    @contextmanager
    def tagged(self, tag):
        working.tag = tag
        yield

    def cancel(self, tag=None):
        self.cancelled.add(tag)

    def end(self, has_calls):
        self.cancel()
        while has_calls():
            time.sleep(0.01)


class Kept:
    def __init__(self, warehouse):
        self._private = warehouse.private

    def receive(self, host, conf):
        return Visit(self._private)

    def rest(self):
        (self._private / "rested").touch()

    def settle(self):
        self._private.mkdir(parents=True, exist_ok=True)
        (self._private / "settled").touch()

    def vanish(self):
        os._exit(0)


@contextmanager
def started(order):
    if cause := order.conf.get("fails"):
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, "Mend it.")
    assert not order.conf.get("crashes"), "a fault of ours"
    lock = order.placement.warehouse.occupy()
    try:
        yield Kept(order.placement.warehouse)
    finally:
        lock.release()


if __name__ == "__main__":
    tenancy.SECONDS_TO_REST, host.CANCEL_AGAIN_SECONDS = 0.3, 0.05
    host.STATEMENT = "statement"
    keeping.main(started)
