"""Sources that are not Delta tables. Each is copied into a mirror, which is then an ordinary source."""
