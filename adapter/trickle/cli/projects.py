"""A dbt project, as the commands need it.

Importing dbt takes longer than most reports. So a running Spark remembers what dbt made of a profile, for as
long as the files and the environment stay the same. It may hold secrets, and is never written to disk.
"""

from __future__ import annotations

import importlib
import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from trickle.errors import TrickleError
from trickle.records import Owner
from trickle.spark.hosting import address
from trickle.spark.hosting.fit import digest, environment, version
from trickle.spark.hosting.guest import ask
from trickle.spark.session.cache import cache_folder
from trickle.spark.session.warehouse import Warehouse


class Project:
    owner: Owner
    #: The arguments of `trickle.connect`.
    place: Mapping[str, Any]
    scheduler: Mapping[str, Any]
    keep_warm: object

    def __init__(self, root: Path, profiles_dir: str | None, target: str | None) -> None:
        self._asked = root, profiles_dir, target
        folders = (profiles_dir, os.environ.get("DBT_PROFILES_DIR"), root, Path.home() / ".dbt")
        files = [root / "dbt_project.yml", *(Path(each, "profiles.yml") for each in folders if each)]
        self._name = digest(self._asked, [*map(_content, files)], environment(), version())
        #: Names the warehouse that the project last had.
        self._pointer = cache_folder() / "projects" / digest(self._asked)
        self._profile = self._recalled()
        self._is_recalled = self._profile is not None
        if self._profile is None:
            read = self._on_disk
            self._profile = read.owner, read.place, read.scheduler, read.keep_warm
        self.owner, self.place, self.scheduler, self.keep_warm = self._profile

    def compiled_models(self) -> Iterator[tuple[str, str, str, Mapping[str, Any]]]:
        """Each model's table, materialization, query and configs."""
        yield from self._on_disk.compiled_models()

    def orphans(self, engine: object) -> list[str]:
        """The stream tables whose model is gone."""
        return list(self._on_disk.orphans(engine))

    def remember_in(self, host: address.Address) -> None:
        if not self._is_recalled:
            with suppress(OSError, TrickleError):
                ask(host, "note", self._name, pickle.dumps(self._profile))
                self._pointer.parent.mkdir(parents=True, exist_ok=True)
                self._pointer.write_bytes(os.fsencode(host.root))

    def _recalled(self) -> tuple[Any, ...] | None:
        for role in address.Role:
            with suppress(OSError, TrickleError):
                host = address.read(Warehouse(Path(os.fsdecode(self._pointer.read_bytes()))), role)
                if host and (note := ask(host, "recall", self._name)):
                    return tuple(pickle.loads(note))
        return None

    @cached_property
    def _on_disk(self) -> Any:
        # The engine does not know dbt, so the adapter reads the profile.
        return importlib.import_module("dbt.adapters.trickle.profile").ProjectOnDisk(*self._asked)


def _content(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None
