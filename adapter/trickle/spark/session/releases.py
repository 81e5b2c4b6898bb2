"""What differs among the releases of Spark Connect."""

from __future__ import annotations

import copy
import re
import uuid
from typing import Any

import pyspark

from trickle.errors import Code, TrickleError
from trickle.syntax.names import quote_name

_OLDEST, _CLONING = (4, 0), (4, 1)


def release_of(version: str) -> tuple[int, ...]:
    """Its first two numbers. Vendors add to the text, as in 4.0.1-amzn-0."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def check_server(address: str, version: str, client: str = pyspark.__version__) -> None:
    """A client of 4.1 or later makes calls that a server of 4.0 does not know."""
    server = release_of(version)
    cause = f"The Spark Connect server {address} runs Spark {version}, and this is pyspark {client}"
    if server < _OLDEST:
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, "dbt-trickle needs a server of Spark 4.0 or later.")
    if server < _CLONING <= release_of(client):
        hint = "Install the server's release: pip install 'pyspark[connect]==4.0.*'."
        raise TrickleError(Code.SPARK_UNAVAILABLE, cause, hint)


def clone_of(original: Any) -> Any:
    """Spark 4.0 cannot clone a session. There a new one gets its settings and its schema, and no more."""
    if hasattr(type(original), "cloneSession"):
        return original.cloneSession()
    address = copy.deepcopy(original.client._builder)
    address.set(address.PARAM_SESSION_ID, str(uuid.uuid4()))
    settings, catalog = original.conf.getAll, original.catalog
    place = quote_name(catalog.currentCatalog(), catalog.currentDatabase())
    clone = type(original)(address)
    clone.client.set_retry_policies(original.client.get_retry_policies())
    clone.conf._set_all(dict(settings.items() - clone.conf.getAll.items()), silent=True)
    if place != quote_name("spark_catalog", "default"):
        clone.sql(f"USE {place}")
    return clone
