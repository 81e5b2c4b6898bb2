"""Using a Spark that another process of this user runs: a kept one, or that of `trickle serve`.

That process is the host, and a command is its guest. Only `gateway` imports PySpark.
"""
