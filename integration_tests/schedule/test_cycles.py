"""Stream tables that read each other."""

import pytest

from trickle import TrickleError

STEP = "select b as node from {} join edges on node = a"


@pytest.mark.sample
def test_a_cycle_is_refused_unless_allowed_and_then_holds_its_least_fixpoint(shop):
    engine, closing = shop.engine, f"select 0 as node union {STEP.format('odd')}"
    shop.sql("create table edges as from values (0, 1), (1, 2), (2, 1) t(a, b)")
    engine.create_or_replace("even", "select 0 as node", allow_circular=True)
    engine.create_or_replace("odd", STEP.format("even"), allow_circular=True)

    with pytest.raises(TrickleError, match=r"\.even -> \S+\.odd -> \S+\.even.*allow_circular"):
        engine.create_or_replace("even", closing)
    with pytest.raises(TrickleError, match="through an aggregate"):
        engine.create_or_replace("even", "select max(node) as node from odd", allow_circular=True)
    assert "it is in the cycle of" in engine.create_or_replace("even", closing, allow_circular=True).reason
    engine.refresh_all()
    assert (shop.rows("even"), shop.rows("odd")) == ([(0,), (2,)], [(1,), (1,)])
    assert {done.action for done in engine.refresh_all()} == {"NO_DATA"}

    shop.sql("delete from edges where a = 0")

    assert {done.action for done in engine.refresh_all()} == {"FULL"}
    assert (shop.rows("even"), shop.rows("odd")) == ([(0,)], [])
    assert engine.verify("odd").ok
    with pytest.raises(TrickleError, match="allow_circular"):
        engine.create_or_replace("odd", STEP.format("even"))
    with pytest.raises(TrickleError, match="HAS_DEPENDENTS"):
        engine.drop("odd")
    assert len(engine.drop("odd", cascade=True)) == 2
