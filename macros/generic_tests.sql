{% test stream_table_healthy(model, warn_seconds=600) %}
  {{ trickle_test('test_healthy', model, warn_seconds) }}
{% endtest %}


{% test stream_table_matches_query(model) %}
  {{ trickle_test('test_matches_query', model) }}
{% endtest %}


{#
  The engine decides while dbt compiles the test. `dbt compile` and `dbt docs generate` compile tests too,
  and under `--empty` and `--sample` there may be no stream table to ask about.
#}
{% macro trickle_test(check, tested) %}
  {% set arguments = varargs %}
  {% if not execute or flags.WHICH not in ('test', 'build', 'retry') or adapter.reads_part_of_sources() %}
    {{ return("select '' as problem where false") }}
  {% endif %}
  {# A `where` config turns the relation into the text of a subquery. #}
  {% set node = graph.nodes[model.attached_node] if tested is string else {'schema': tested.schema, 'alias': tested.identifier} %}
  {% set table = adapter.table_name(node.get('database'), node.schema, node.alias) %}
  {{ return((adapter.stream_table_operations(graph) | attr(check))(table, *arguments)) }}
{% endmacro %}
