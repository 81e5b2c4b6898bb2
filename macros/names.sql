{# `stream_table_name` and `stream_table_schema` become the model's alias and schema, so `ref` follows them. #}
{% macro trickle__generate_alias_name(custom_alias_name=none, node=none) -%}
  {{ trickle_placed(node, 'stream_table_name') or default__generate_alias_name(custom_alias_name, node) }}
{%- endmacro %}


{% macro trickle__generate_schema_name(custom_schema_name, node) -%}
  {{ trickle_placed(node, 'stream_table_schema') or default__generate_schema_name(custom_schema_name, node) }}
{%- endmacro %}


{# Projects for dbt-spark repeat the schema as the database. #}
{% macro trickle__generate_database_name(custom_database_name=none, node=none) -%}
  {% set config = node.config if node and node.config else {} %}
  {% set name = (custom_database_name or '') | trim %}
  {{ return(none if name in ('', 'None', config.schema, target.schema) else name) }}
{%- endmacro %}


{# dbt also asks for the name of a saved query's export, whose config has no `get`. #}
{% macro trickle_placed(node, option) %}
  {% set config = node.config if node and node.config else {} %}
  {{ return(config.get(option) if config.materialized == 'stream_table' else none) }}
{% endmacro %}
