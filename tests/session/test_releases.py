import pytest

from trickle import TrickleError
from trickle.spark.older import read_otherwise
from trickle.spark.session.releases import check_server


@pytest.mark.parametrize(
    ("server", "client", "hint"),
    [("3.5.6", "4.0.1", "4.0 or later"), ("4.0.1-amzn-0", "4.2.0", r"pyspark\[connect\]==4.0")],
)
def test_a_server_that_is_too_old_is_named_with_both_versions(server, client, hint):
    with pytest.raises(TrickleError, match=f"runs Spark {server}, and this is pyspark {client}.*{hint}"):
        check_server("sc://host", server, client)


@pytest.mark.parametrize(("server", "client"), [("4.0.1", "4.0.5"), ("4.1.0", "4.2.0"), ("4.2.0", "4.0.1")])
def test_any_other_is_accepted(server, client):
    assert check_server("sc://host", server, client) is None


@pytest.mark.parametrize(
    ("query", "construct"),
    [
        ("select * from a NATURAL LEFT OUTER JOIN b", "NATURAL JOIN"),
        ("select count(*) from t group by grouping sets (())", "a lone empty grouping set"),
        ("select count(*) from t group by grouping sets ((), (a))", None),
        ("select natural from a join b using (id) group by rollup(natural)", None),
    ],
)
def test_what_older_releases_read_otherwise_is_found(query, construct):
    assert read_otherwise([query]) == construct
