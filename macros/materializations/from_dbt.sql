{# dbt's own snapshot and clone. dbt-spark's copies lack keys of several columns, and clone a table onto itself. #}
{% materialization snapshot, adapter='trickle' %}
  {% if config.get('file_format') not in ('delta', 'iceberg', 'hudi') %}
    {% do exceptions.raise_compiler_error("A snapshot needs MERGE, which its `file_format` lacks. Remove that config.") %}
  {% endif %}
  {% do model.update(database=none, schema=this.schema) %}
  {{ return(materialization_snapshot_default()) }}
{% endmaterialization %}


{% materialization clone, adapter='trickle' %}
  {% if adapter.is_stream_table(this) %}
    {% do log(this ~ " is a live stream table, which a clone does not replace.", info=true) %}
    {{ return({'relations': []}) }}
  {% endif %}
  {# dbt's own guard against cloning a table onto itself minds letter case, and Spark does not. #}
  {% if defer_relation and this | string | lower == defer_relation | string | lower %}
    {% if load_cached_relation(this) is none %}
      {% do exceptions.raise_compiler_error(
        this ~ " does not exist, and `--state` names no other table to clone it from. Pass the state of another target."
      ) %}
    {% endif %}
    {% do log(this ~ " is the table that `--state` names, so it stays as it is.", info=true) %}
    {{ return({'relations': []}) }}
  {% endif %}
  {{ return(materialization_clone_default()) }}
{% endmaterialization %}


{# Delta clones only into a table that has no rows. #}
{% macro trickle__create_or_replace_clone(this_relation, defer_relation) %}
  drop table if exists {{ this_relation }};
  {{ spark__create_or_replace_clone(this_relation, defer_relation) }}
{% endmacro %}
