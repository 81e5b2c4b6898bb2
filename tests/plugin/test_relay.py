import logging

from dbt.adapters.events.logging import AdapterLogger

from dbt.adapters.trickle.relay import log_relay


def test_each_line_is_relayed_once_while_any_adapter_is_open(monkeypatch):
    lines, logger = [], logging.getLogger("trickle")
    monkeypatch.setattr(AdapterLogger, "debug", lambda _, line: lines.append(line))
    before = logger.level, logger.propagate, [*logger.handlers]

    with log_relay:
        with log_relay:
            logger.debug("two are open")
        logger.debug("one is open")
    logger.debug("none is open")

    assert lines == ["two are open", "one is open"]
    assert (logger.level, logger.propagate, logger.handlers) == before
