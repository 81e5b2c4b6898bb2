"""The profile. It accepts dbt-spark's keys, so that a project moves over by changing `type`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dbt.adapters.spark.connections import SparkConnectionMethod, SparkCredentials
from dbt.config.profile import Profile
from dbt_common.exceptions import DbtRuntimeError

from trickle.errors import TrickleError
from trickle.spark.hosting.lifetime import keep_seconds
from trickle.spark.session.remote import without_secrets
from trickle.spark.session.settings import HOME


@dataclass
class TrickleCredentials(SparkCredentials):
    method: str | None = None  # type: ignore[assignment]
    warehouse: str | None = None
    master: str | None = None
    remote: str | None = None
    spark_conf: dict[str, Any] = field(default_factory=dict)
    server_side_parameters: dict[str, Any] = field(default_factory=dict)
    state_schema: str = "trickle"
    report_as_spark: bool = True
    scheduler: dict[str, Any] = field(default_factory=dict)
    keep_warm: Any = None

    @classmethod
    def __pre_deserialize__(cls, data: Any) -> Any:
        # dbt ignores unknown keys, and a misspelt `remote` would quietly build a local warehouse.
        known = [known.name for known in fields(cls)]
        for key in data.keys() - known:
            if meant := get_close_matches(key, known, n=1, cutoff=0.8):
                raise DbtRuntimeError(f"`{key}` is not a setting. Did you mean `{meant[0]}`?")
        return super().__pre_deserialize__(data)

    def __post_init__(self) -> None:
        if not self.schema:
            raise DbtRuntimeError("The profile needs a `schema`, such as `schema: analytics`.")
        if self.database and self.database != self.schema:
            # So it is also the catalog of each model, source and macro that names none.
            self.spark_conf = {"spark.sql.defaultCatalog": self.database, **self.spark_conf}
        self.database = None
        if self.remote and (self.master or self.warehouse):
            raise DbtRuntimeError(
                "`remote` cannot be combined with `master` or `warehouse`: the server has its own."
            )
        try:
            keep_seconds(self.keep_warm)
        except TrickleError as error:
            raise DbtRuntimeError(str(error)) from None
        names_a_server = self.method is None and self.host and not (self.remote or self.master)
        if names_a_server or self.method not in (None, SparkConnectionMethod.SESSION):
            refused = f"`method: {self.method}`" if self.method else "`host`"
            raise DbtRuntimeError(
                f"{refused} is not supported. Reach the cluster through Spark Connect: "
                f"remove {refused} and set `remote: sc://{self.host or 'HOST'}:15002`."
            )

    @property
    def type(self) -> str:
        return "trickle"

    @property
    def unique_field(self) -> str:
        return without_secrets(self.remote or self.master or "embedded")

    @property
    def settings(self) -> dict[str, Any]:
        """Spark's settings. dbt-spark's session method runs without ANSI mode, and models rely on that."""
        inherited = {"spark.sql.ansi.enabled": False} if self.method else {}
        return {**self.server_side_parameters, **inherited, **self.spark_conf}

    def place(self, project_root: Path) -> dict[str, Any]:
        """Where Spark is, as `open_spark` takes it."""
        if self.remote:
            is_apart = self.token and ";token=" not in self.remote
            token = f"/;token={quote(str(self.token), safe='')}" if is_apart else ""
            url = token and self.remote.rstrip("/") + (token[1:] if ";" in self.remote else token)
            return {"remote": url or self.remote, "spark_conf": self.settings}
        warehouse: str | Path | None = self.warehouse or None
        if warehouse and "://" not in str(warehouse):
            warehouse = project_root / Path(warehouse).expanduser()
        conf = {HOME: str(project_root), **self.settings}
        return {"warehouse": warehouse, "master": self.master or None, "spark_conf": conf}

    def connection_info(self, *, with_aliases: bool = False) -> Iterable[tuple[str, Any]]:
        for key, value in super().connection_info(with_aliases=with_aliases):
            yield key, without_secrets(value) if key == "remote" and value else value

    def _connection_keys(self) -> tuple[str, ...]:
        return "schema", "warehouse", "master", "remote", "state_schema", "report_as_spark"


def report_target_as_spark() -> None:
    """Make `target.type` read `spark`, which packages test for.

    Returning `spark` from `credentials.type` would load the stock adapter in place of this one.
    """
    stock = Profile.to_target_dict

    def to_target_dict(self: Profile) -> dict[str, Any]:
        target = stock(self)
        if isinstance(self.credentials, TrickleCredentials) and self.credentials.report_as_spark:
            target["type"] = "spark"
        return target

    Profile.to_target_dict = to_target_dict  # type: ignore[method-assign]
