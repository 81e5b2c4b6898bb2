from dataclasses import replace

import pytest

from trickle import Cause, Model, Owner
from trickle.config import Config
from trickle.refresh.cost import Estimate
from trickle.refresh.decide import Facts, decide, hold
from trickle.refresh.request import ASKED_FOR, Request
from trickle.storage.definition import Definition
from trickle.storage.values import Reason, Standing
from trickle.syntax.names import TableName

PLAIN = Request(TableName("s", "m"))
FULL, BY_HAND = replace(PLAIN, full=True), replace(PLAIN, by_hand=True)
SKIPPING = replace(BY_HAND, skipping=True)
FIRST, EDITED, TAMPERED = (Reason(code, "") for code in (Cause.FIRST_BUILD, Cause.REDEFINED, Cause.TAMPERED))
DEAR, CHEAP = Estimate(9, 3, 7, True), Estimate(1, 30, 0, False)
FUSE, KEPT = {"fuse": "on", "fuse_ceiling": 10}, {"full_refresh": False}


def said(decision):
    if decision is None:
        return None
    reason = getattr(decision, "reason", None)
    return f"{type(decision).__name__} {reason.code}" if reason else type(decision).__name__


@pytest.mark.parametrize(
    ("configs", "request_", "facts", "expected"),
    [
        ({}, PLAIN, {}, "Apply"),
        ({}, PLAIN, {"exists": False, "outdated": FIRST}, "Rebuild FIRST_BUILD"),
        (KEPT, PLAIN, {"exists": False, "outdated": FIRST}, "Rebuild FIRST_BUILD"),
        ({"initialize": False}, PLAIN, {"exists": False, "outdated": FIRST}, "LeaveEmpty"),
        ({"initialize": False}, PLAIN, {"outdated": FIRST}, "Rebuild FIRST_BUILD"),
        ({}, PLAIN, {"outdated": EDITED}, "Rebuild REDEFINED"),
        (KEPT, PLAIN, {"outdated": EDITED}, "Refuse REDEFINED"),
        (KEPT, PLAIN, {"outdated": TAMPERED}, "Refuse TAMPERED"),
        (KEPT, FULL, {"outdated": ASKED_FOR}, "Rebuild ASKED_FOR"),
        ({}, PLAIN, {"never_incremental": "why"}, "Rebuild NOT_INCREMENTAL"),
        ({}, PLAIN, {"never_incremental": "why", "changed": False}, "NoData"),
        (KEPT, PLAIN, {"never_incremental": "why"}, "Refuse NOT_INCREMENTAL"),
        ({}, PLAIN, {"replanned": True}, "Rebuild REPLANNED"),
        ({}, PLAIN, {"replanned": True, "changed": False}, "NoData"),
        ({}, PLAIN, {"bare": True, "estimate": DEAR}, "Rebuild CHEAPER"),
        ({}, PLAIN, {"bare": True, "estimate": CHEAP}, "Rebuild REPLANNED"),
        ({}, SKIPPING, {"bare": True}, "NoData"),
        (KEPT, PLAIN, {"bare": True, "changed": False}, "Rebuild REPLANNED"),
        ({"refresh_strategy": "full"}, PLAIN, {}, "Rebuild STRATEGY"),
        ({}, PLAIN, {"estimate": DEAR}, "Rebuild CHEAPER"),
        ({}, PLAIN, {"estimate": CHEAP}, "Apply"),
        (KEPT, PLAIN, {"estimate": DEAR}, "Apply"),
        ({"refresh_strategy": "differential"}, PLAIN, {"estimate": DEAR}, "Apply"),
        ({"max_delta_fraction": 0.9}, PLAIN, {"estimate": DEAR}, "Apply"),
        ({"max_delta_fraction": 0}, PLAIN, {"estimate": DEAR}, "Apply"),
        (FUSE, PLAIN, {"pending": 10}, "Apply"),
        (FUSE, PLAIN, {"pending": 11}, "Blow"),
        (FUSE, PLAIN, {"pending": None}, "Blow"),
        (FUSE, PLAIN, {"pending": 11, "never_incremental": "why"}, "Blow"),
        (FUSE, PLAIN, {"pending": 11, "outdated": EDITED}, "Rebuild REDEFINED"),
        (FUSE, BY_HAND, {"pending": 11}, "Apply"),
        (FUSE | {"fuse_sensitivity": 2}, PLAIN, {"pending": 11}, "Skip FUSE"),
        (FUSE | {"fuse_sensitivity": 2}, PLAIN, {"pending": 11, "strikes": 1}, "Blow"),
        (FUSE | {"fuse": "auto"}, PLAIN, {"pending": 11}, "Apply"),
        (FUSE | {"fuse": "auto"}, PLAIN, {"pending": 11, "drastic": True}, "Blow"),
        (FUSE | {"fuse": "auto"}, PLAIN, {"pending": None}, "Blow"),
        ({"refresh_strategy": "full"}, SKIPPING, {}, "Apply"),
        ({}, SKIPPING, {"never_incremental": "why"}, "NoData"),
    ],
)
def test_the_facts_decide(configs, request_, facts, expected):
    assert said(decide(Facts(Config.read(configs), request_, **facts))) == expected


@pytest.mark.parametrize(
    ("request_", "reason", "expected"),
    [
        (PLAIN, EDITED, ("REINITIALIZE", False)),
        (FULL, EDITED, ("REINITIALIZE", True)),
        (PLAIN, TAMPERED, ("FULL", True)),
    ],
)
def test_an_edit_spares_the_stages_that_it_can(request_, reason, expected):
    rebuild = decide(Facts(Config(), request_, outdated=reason))

    assert (rebuild.action, rebuild.with_stages) == expected


def definition(query="select 1", **configs):
    return Definition(query, "s", {}, Config.read(configs), Model(Owner("p", "t"), "m"))


@pytest.mark.parametrize(
    ("has", "wanted", "standing", "expected"),
    [
        (definition(), definition(), Standing(), None),
        (definition(), definition(), Standing(paused=True), "Skip PAUSED"),
        (definition(), definition("select 2"), Standing(paused=True), None),
        (definition(), definition(partition_by="a"), Standing(paused=True), None),
        (definition(frozen_where="a"), definition(), Standing(paused=True), None),
        (definition(), definition(frozen_where="a"), Standing(paused=True), "Skip PAUSED"),
        (definition(), definition(refresh_on_run=False), Standing(), "Skip ONLY_DEPLOYED"),
        (definition(), definition(**FUSE), Standing(fuse_blown="why"), "Blow"),
        (definition(**FUSE), definition(), Standing(fuse_blown="why"), None),
    ],
)
def test_what_holds_a_deploy_back(has, wanted, standing, expected):
    assert said(hold(replace(PLAIN, definition=wanted), has, wanted, standing)) == expected
    assert hold(replace(BY_HAND, definition=wanted), has, wanted, standing) is None
