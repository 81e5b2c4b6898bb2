import pytest
from dbt.config.profile import Profile
from dbt.exceptions import DbtProfileError

from trickle.spark.session.settings import Placement


def credentials(**settings):
    return Profile._credentials_from_profile({"type": "trickle", "schema": "s", **settings}, "shop", "dev")


@pytest.mark.parametrize("method", ["thrift", "http", "odbc", None])
def test_a_profile_that_names_a_server_never_gets_a_local_warehouse(method):
    with pytest.raises(DbtProfileError, match=r"remote: sc://lake\.invalid:15002"):
        credentials(method=method, host="lake.invalid")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"schema": None}, "needs a `schema`"),
        ({"remote": "sc://lake.invalid", "warehouse": "w"}, "cannot be combined"),
        ({"remot": "sc://lake.invalid"}, "Did you mean `remote`"),
        ({"spark_conf": "a=b"}, "is not of type 'object'"),
    ],
)
def test_wrong_profiles(settings, message):
    with pytest.raises(DbtProfileError, match=message):
        credentials(**settings)


def test_a_session_profile_keeps_its_settings_and_ansi_mode_off():
    session = credentials(method="session", host="NA", server_side_parameters={"a": 1})

    assert session.settings == {"a": 1, "spark.sql.ansi.enabled": False}
    assert credentials().settings == {}


def test_dbt_spark_s_token_is_used_and_an_empty_remote_is_none(tmp_path):
    assert credentials(remote="sc://h:1", token="t=").place(tmp_path)["remote"] == "sc://h:1/;token=t%3D"
    assert "remote" not in credentials(remote="").place(tmp_path)


@pytest.mark.parametrize("place", [{"master": "yarn"}, {"spark_conf": {"spark.master": "yarn"}}])
def test_a_cluster_s_metastore_lies_in_the_project_and_its_tables_do_not(tmp_path, place):
    found = Placement.of(*credentials(**place).place(tmp_path).values())
    assert (found.warehouse.root, found.embedded, found.warehouse_given) == (
        tmp_path / "warehouse",
        False,
        False,
    )


@pytest.mark.parametrize("url", ["{}/;token=secret", "{}/?token=secret", "{}/token=secret", "u:secret@{}"])
def test_what_dbt_prints_holds_no_secret(url):
    remote = f"sc://{url.format('lake.invalid')}"
    shown = dict(credentials(remote=remote, spark_conf={"key": "secret"}).connection_info())

    assert shown["remote"] == "sc://lake.invalid"
    assert "secret" not in str(shown)


def test_database_is_the_default_catalog():
    assert credentials(database="lake").settings["spark.sql.defaultCatalog"] == "lake"
    assert "spark.sql.defaultCatalog" not in credentials(database="same", schema="same").settings
