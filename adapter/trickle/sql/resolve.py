"""The way in: from text to a plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot.errors import SqlglotError

from trickle.operators.operator import Operator
from trickle.sql import limits
from trickle.sql.catalog import Catalog, UnsupportedError
from trickle.sql.checks import check_memberships, check_padding, check_sessions, check_shape
from trickle.sql.context import Context, Environment
from trickle.sql.queries import resolve_query
from trickle.sql.rewrites.clocks import with_clocks_in_filters
from trickle.sql.rewrites.key_filters import with_keys_filtered_first
from trickle.sql.rewrites.links import linked
from trickle.sql.rewrites.prune import pruned
from trickle.sql.text import parse_query


@dataclass(frozen=True)
class Resolved:
    #: Its columns are the query's, in order.
    root: Operator
    context: Context
    #: The names of the columns; empty for one that the query does not name.
    names: tuple[str, ...]

    @property
    def functions(self) -> Mapping[str, str]:
        return self.context.functions


def resolve(text: str, schema: str, catalog: Catalog) -> Resolved:
    """The plan of a query that Spark accepts. Raises `UnsupportedError`. Needs `limits.deep_stack`."""
    context = Context(catalog)
    try:
        relation = resolve_query(parse_query(text), Environment(context, resolve_query, schema))
        root = context.renamed(relation.operator, relation.columns)
        check_shape(root, context)
        check_memberships(root, context)
        check_sessions(root, context)
        root = pruned(linked(with_keys_filtered_first(with_clocks_in_filters(root)), context))
        check_padding(root, context)
        return Resolved(root, context, tuple(relation.names))
    except RecursionError:
        raise limits.DEPTH.error() from None
    except SqlglotError as error:
        raise UnsupportedError(f"the planner cannot print the query again ({error})") from error
