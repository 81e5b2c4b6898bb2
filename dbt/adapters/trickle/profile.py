"""A dbt project as the `trickle` command reads it, without running dbt."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dbt.config.project import load_raw_project
from dbt.config.runtime import load_profile
from dbt.flags import set_from_args
from dbt_common.context import set_invocation_context
from dbt_common.exceptions import DbtBaseException

from dbt.adapters.trickle import renames
from dbt.adapters.trickle.credentials import TrickleCredentials
from dbt.adapters.trickle.project import STREAM_TABLE, Project, table_of
from dbt.adapters.trickle.stream_tables import configs_of
from trickle import Engine
from trickle.errors import Code, TrickleError
from trickle.records import Owner


class ProjectOnDisk:
    def __init__(self, root: Path, profiles_dir: str | None, target: str | None) -> None:
        beside = root if (root / "profiles.yml").is_file() else Path.home() / ".dbt"
        folder = profiles_dir or os.environ.get("DBT_PROFILES_DIR") or beside
        try:
            set_invocation_context(os.environ)
            set_from_args(Namespace(profiles_dir=str(folder), project_dir=str(root)), None)
            settings = load_raw_project(str(root))
            profile = load_profile(
                str(root), {}, os.environ.get("DBT_PROFILE"), target or os.environ.get("DBT_TARGET")
            )
        except DbtBaseException as error:
            cause = " ".join(str(error).replace("Runtime Error", "").split())
            raise TrickleError(
                Code.INVALID_CONFIG, cause, "`dbt debug` checks the project and its profile."
            ) from error
        credentials = profile.credentials
        if not isinstance(credentials, TrickleCredentials):
            cause = f"The target {profile.target_name} is of type {credentials.type}"
            raise TrickleError(Code.INVALID_CONFIG, cause, "Choose one of type trickle with --target.")
        self.owner = Owner(settings["name"], profile.target_name)
        self.place = {**credentials.place(root), "state_schema": credentials.state_schema}
        self.scheduler, self.keep_warm = credentials.scheduler, credentials.keep_warm
        self._manifest = (
            root / os.environ.get("DBT_TARGET_PATH", settings.get("target-path", "target")) / "manifest.json"
        )

    @cached_property
    def _project(self) -> Project:
        nodes = json.loads(self._manifest.read_bytes())["nodes"] if self._manifest.is_file() else {}
        return Project(self.owner, nodes)

    def orphans(self, engine: Engine) -> list[str]:
        return renames.orphans(engine, self._project)

    def compiled_models(self) -> Iterator[tuple[str, str, str, Mapping[str, Any]]]:
        nodes = self._project.nodes.values()
        models = [node for node in nodes if node["resource_type"] == "model" and node.get("compiled_code")]
        if not models:
            raise TrickleError(
                Code.INVALID_CONFIG, f"{self._manifest} holds no compiled model", "Run `dbt compile` first."
            )
        for node in (each for each in models if each["language"] == "sql"):
            materialized = node["config"]["materialized"]
            configs = (
                configs_of(renames.without_stale_rename(self._project, node))[0]
                if materialized == STREAM_TABLE
                else {}
            )
            yield table_of(node), materialized, node["compiled_code"], configs
