"""The folder for what this user's warehouses share."""

from __future__ import annotations

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("TRICKLE_CACHE_DIR") or user_cache_path("dbt-trickle")).resolve()
