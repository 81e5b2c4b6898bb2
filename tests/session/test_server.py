"""How a client finds `trickle serve` in its warehouse."""

import os
import shutil
import socket
from functools import partial

import pytest

from trickle import TrickleError
from trickle.spark.session import server
from trickle.spark.session.settings import Placement


def test_only_a_client_of_the_same_master_attaches(tmp_path, monkeypatch):
    with server.offered(Placement.of(tmp_path, None, {})) as offer:
        offer.publish()
        monkeypatch.setattr(server, "_serving", set())

        assert server.address(Placement.of(tmp_path, "local[1]", {})).startswith("sc://localhost:")
        with pytest.raises(TrickleError, match="with another master"):
            server.address(Placement.of(tmp_path, "spark://localhost:7077", {}))


def test_only_a_client_whose_names_mean_the_same_tables_attaches(tmp_path, monkeypatch):
    default, uri = "spark.sql.defaultCatalog", "spark.sql.catalog.prod.uri"
    with server.offered(Placement.of(tmp_path, None, {default: "prod", uri: "here"})) as offer:
        offer.publish()
        monkeypatch.setattr(server, "_serving", set())

        assert "here" not in (tmp_path / ".trickle/server.naming").read_text()
        assert server.address(Placement.of(tmp_path, None, {default: "prod"}))
        for conf, other in (
            ({}, default),
            ({default: "dev"}, default),
            ({default: "prod", uri: "there"}, uri),
        ):
            with pytest.raises(TrickleError, match=f"with another {other}"):
                server.address(Placement.of(tmp_path, None, conf))


@pytest.fixture
def served(tmp_path, monkeypatch):
    with server.offered(Placement.of(tmp_path / "original", None, {})) as offer:
        offer.publish()
        monkeypatch.setattr(server, "_serving", set())
        monkeypatch.setattr(server, "_MOST_DOUBTS", 1)
        yield tmp_path / "original"


def test_a_copy_does_not_attach_to_the_originals_server(served, tmp_path):
    copy = Placement.of(shutil.copytree(served, tmp_path / "copy"), None, {})

    assert server.address(copy) is None
    with server.offered(copy) as offer:
        offer.publish()
        server._serving.clear()
        assert server.address(copy) not in (None, server.address(Placement.of(served, None, {})))


@pytest.mark.parametrize("take", [os.rename, partial(shutil.copytree, copy_function=os.link)])
def test_a_server_that_holds_the_lock_from_another_folder_is_refused(served, tmp_path, take):
    take(served, tmp_path / "other")

    with pytest.raises(TrickleError, match="was not started on"):
        server.address(Placement.of(tmp_path / "other", None, {}))


def test_a_link_to_the_warehouse_reaches_its_server(served, tmp_path):
    (tmp_path / "link").symlink_to(served)

    assert server.address(Placement.of(tmp_path / "link", None, {})).startswith("sc://localhost:")


def test_a_chosen_port_and_token_stay_the_same(tmp_path, monkeypatch):
    placement = Placement.of(tmp_path, None, {})
    monkeypatch.setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", "chosen")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(TrickleError, match="Choose another `connect_port`"),
            server.offered(placement, port),
        ):
            pass
    with server.offered(placement, port) as offer:
        offer.publish()
        assert (tmp_path / ".trickle/server.url").read_text() == f"sc://localhost:{port}/;token=chosen"
