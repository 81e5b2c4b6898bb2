"""The names of all that the generator can put in a query."""

#: What maps directly onto the planner's operators. Every scenario may use these.
CORE = frozenset(
    {
        *("filter", "case", "coalesce", "arithmetic", "union all", "explode", "lateral view"),
        *("inner join", "left join", "right join", "full join", "cross join", "semi join", "anti join"),
        *("null-safe join", "several join keys", "extra join condition", "inequality join", "self join"),
        *("group by", "global aggregate", "non-additive aggregate", "having", "distinct"),
        *("window", "qualify", "cte", "cte read twice", "from subquery", "view"),
    }
)

#: Also what must first be rewritten into those operators.
ALL = CORE | {
    *("exists", "not exists", "in", "not in", "in with several columns", "scalar subquery"),
    *("correlation", "correlation by inequality", "nested subquery", "lateral"),
    *("subquery under or", "subquery under case", "subquery in select", "subquery in having"),
    *("union", "intersect", "intersect all", "except", "except all"),
    *("aggregate filter", "distinct aggregate", "variance", "covariance", "corr", "regression"),
    *("grouping sets", "rollup", "cube", "grouping()", "group by all", "pivot", "unpivot"),
    *("window frame", "window over aggregate", "order by", "limit", "offset", "limit 0", "recursion"),
    *("using", "natural", "star except", "lateral alias", "values", "range", "hint"),
    *("backticks", "letter case", "three-part name", "time travel", "clock"),
    *("lambda", "sql function", "struct", "binary"),
}

#: Also what DuckDB lacks or reads otherwise, so that only Spark can be the oracle.
ON_SPARK = ALL | {"map", "variant", "nan", "negative zero", "collation", "time window", "python function"}
