{# These two operations play the part of whatever loads your raw tables. #}

{% macro open_shop(orders=3000000) %}
  {% set with_feed = "tblproperties ('delta.enableChangeDataFeed' = 'true')" %}
  {% do run_query('create schema if not exists raw') %}
  {% call statement() %}
    create or replace table raw.customers {{ with_feed }} as
    select id, element_at(array('BR', 'DE', 'IN', 'JP', 'US'), int(id % 5) + 1) as country
    from range(5000)
  {% endcall %}
  {% call statement() %}
    create or replace table raw.products {{ with_feed }} as
    select
        id,
        concat('blend no. ', id) as name,
        element_at(array('cocoa', 'coffee', 'tea'), int(id % 3) + 1) as category,
        300 + 25 * id as price_cents
    from range(60)
  {% endcall %}
  {% call statement() %}
    create or replace table raw.orders {{ with_feed }} as {{ new_orders(0, orders) }}
  {% endcall %}
{% endmacro %}


{# 100 orders arrive, 10 recent ones are cancelled, and one customer moves. #}
{% macro trade() %}
  {% set next_id = run_query('select max(id) + 1 from raw.orders')[0][0] | int %}
  {% call statement() %}
    insert into raw.orders {{ new_orders(next_id, next_id + 100) }}
  {% endcall %}
  {% call statement() %}
    update raw.orders set status = 'cancelled' where id between {{ next_id - 10 }} and {{ next_id - 1 }}
  {% endcall %}
  {% call statement() %}
    update raw.customers set country = if(country = 'JP', 'BR', 'JP') where id = 42
  {% endcall %}
{% endmacro %}


{% macro new_orders(first_id, end_id) %}
  select
      id,
      pmod(xxhash64(id, 'customer'), 5000) as customer_id,
      pmod(xxhash64(id, 'product'), 60) as product_id,
      timestampadd(minute, id, timestamp '2025-01-01') as placed_at,
      int(id % 4) + 1 as quantity,
      if(id % 50 = 0, 'cancelled', 'paid') as status
  from range({{ first_id | int }}, {{ end_id | int }})
{% endmacro %}
