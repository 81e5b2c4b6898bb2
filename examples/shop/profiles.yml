shop:
  target: dev
  outputs:
    dev:
      type: trickle
      schema: analytics
      threads: 2
      warehouse: ./warehouse
