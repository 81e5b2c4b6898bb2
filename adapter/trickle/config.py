"""A stream table's configs, and how each is read from what a user writes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from enum import StrEnum
from typing import Any, Self

from trickle.errors import Code, TrickleError
from trickle.timing import CALCULATED, parse_schedule


class Mode(StrEnum):
    AUTO = "AUTO"
    DIFFERENTIAL = "DIFFERENTIAL"
    FULL = "FULL"
    IMMEDIATE = "IMMEDIATE"


class Strategy(StrEnum):
    AUTO = "auto"
    DIFFERENTIAL = "differential"
    FULL = "full"


class Writer(StrEnum):
    AUTO = "auto"
    MERGE = "merge"


class Policy(StrEnum):
    REJECT = "reject"
    WARN = "warn"
    ALLOW = "allow"


class Activity(StrEnum):
    ACTIVE = "ACTIVE"
    PAUSED = "PAUSED"


class Fuse(StrEnum):
    OFF = "off"
    ON = "on"
    AUTO = "auto"


class Tier(StrEnum):
    HOT = "hot"
    WARM = "warm"
    COLD = "cold"
    FROZEN = "frozen"


class Consistency(StrEnum):
    ATOMIC = "atomic"
    NONE = "none"


class Pace(StrEnum):
    FASTEST = "fastest"
    SLOWEST = "slowest"


@dataclass(frozen=True)
class Reader:
    #: The allowed values, in words.
    allowed: str
    #: Gives None for a value that is not allowed.
    read: Callable[[Any], object]


def one_of(kind: type[StrEnum], **aliases: StrEnum) -> Reader:
    members = {**{member.lower(): member for member in kind}, **aliases}
    return Reader(", ".join(kind), lambda value: members.get(str(value).strip().lower()))


def _number(allowed: str, kind: type[int | float], test: Callable[[float], bool]) -> Reader:
    def read(value: object) -> object:
        try:
            number = kind(str(value))
        except ValueError:
            return None
        return number if test(number) else None

    return Reader(allowed, read)


def _names(value: object) -> tuple[str, ...] | None:
    names = value.split(",") if isinstance(value, str) and "`" not in value else value
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list | tuple) or not all(isinstance(n, str) and n.strip() for n in names):
        return None
    bare = (name.strip() for name in names)
    return tuple(n[1:-1].replace("``", "`") if n[0] == n[-1] == "`" else n for n in bare)


def _properties(value: object) -> dict[str, str] | None:
    if not isinstance(value, Mapping) or any(str(key).lower().startswith("trickle.") for key in value):
        return None
    if not all(isinstance(each, str | int | float) for each in value.values()):
        return None
    return {str(key): str(v).lower() if isinstance(v, bool) else str(v) for key, v in value.items()}


FLAG = Reader("true or false", lambda value: {"true": True, "false": False}.get(str(value).lower()))
COUNT = _number("a whole number above 0", int, lambda n: n > 0)
SECONDS = _number("a number of seconds", float, lambda n: n >= 0)
_SHARE = _number("a number from 0 to 1", float, lambda n: 0 <= n <= 1)
_NAMES = Reader("a column's name, or a list of them", _names)
TEXT = Reader("a text", lambda value: value.strip() or None if isinstance(value, str) else None)
_PROPERTIES = Reader("a mapping of names to plain values, none starting with `trickle.`", _properties)
_SCHEDULE = Reader(
    "a duration such as 30s or 1h30m, a cron expression of 5 or 6 fields, an alias such as "
    "@daily, or calculated",
    lambda value: value.strip() if isinstance(value, str) and parse_schedule(value) else None,
)


def option(default: object, reader: Reader) -> Any:
    return field(default_factory=lambda: default, metadata={"reader": reader})


@dataclass(frozen=True)
class Options:
    """Values that a user writes by name. Each field is an `option`."""

    @classmethod
    def read(cls, given: Mapping[str, object]) -> Self:
        """None stands for the default. Raises `TrickleError`."""
        readers = {each.name: each.metadata["reader"] for each in fields(cls)}
        for name in sorted(given.keys() - readers.keys()):
            meant = get_close_matches(str(name), readers, n=1)
            hint = f"Did you mean `{meant[0]}`?" if meant else f"There are: {', '.join(readers)}."
            raise TrickleError(Code.INVALID_CONFIG, f"There is no config `{name}`", hint)
        return cls(**{n: read_value(n, value, readers[n]) for n, value in given.items() if value is not None})

    def given(self) -> dict[str, object]:
        """The values that differ from their defaults, in a form that `read` takes."""
        default = type(self)()
        return {name: value for name, value in vars(self).items() if value != getattr(default, name)}


@dataclass(frozen=True)
class SourceOptions(Options):
    """`docs/sources.md` says what each one means."""

    cursor_column: str | None = option(None, TEXT)
    unique_key: tuple[str, ...] = option((), _NAMES)


def _source_options(value: object) -> dict[str, dict[str, object]] | None:
    if not isinstance(value, Mapping) or not all(isinstance(each, Mapping) for each in value.values()):
        return None
    return {str(source): SourceOptions.read(each).given() for source, each in value.items()}


_SOURCES = Reader("a mapping from each source's name to its options", _source_options)


@dataclass(frozen=True)
class Config(Options):
    """`docs/configs.md` says what each one means."""

    refresh_mode: Mode = option(Mode.AUTO, one_of(Mode))
    refresh_strategy: Strategy = option(Strategy.AUTO, one_of(Strategy))
    write_strategy: Writer = option(Writer.AUTO, one_of(Writer))
    refresh_on_run: bool = option(True, FLAG)
    schedule: str = option(CALCULATED, _SCHEDULE)
    tier: Tier = option(Tier.HOT, one_of(Tier))
    diamond_consistency: Consistency = option(Consistency.ATOMIC, one_of(Consistency))
    diamond_schedule_policy: Pace = option(Pace.FASTEST, one_of(Pace))
    allow_circular: bool = option(False, FLAG)
    max_fixpoint_iterations: int = option(100, COUNT)
    enable_change_feed: bool | None = option(None, FLAG)
    source_options: Mapping[str, Mapping[str, object]] = option({}, _SOURCES)
    volatile_function_policy: Policy = option(Policy.REJECT, one_of(Policy))
    audit_columns: tuple[str, ...] = option((), _NAMES)
    frozen_where: str | None = option(None, TEXT)
    full_refresh: bool | None = option(None, FLAG)
    unique_key: tuple[str, ...] = option((), _NAMES)
    initialize: bool = option(True, FLAG)
    status: Activity | None = option(None, one_of(Activity, suspended=Activity.PAUSED))
    append_only: bool = option(False, FLAG)
    # YAML reads a bare `on` and `off` as booleans.
    fuse: Fuse = option(Fuse.OFF, one_of(Fuse, true=Fuse.ON, false=Fuse.OFF))
    fuse_ceiling: int | None = option(None, COUNT)
    fuse_sensitivity: int = option(1, COUNT)
    max_differential_joins: int | None = option(None, COUNT)
    max_delta_fraction: float | None = option(None, _SHARE)
    partition_by: tuple[str, ...] = option((), _NAMES)
    cluster_by: tuple[str, ...] = option((), _NAMES)
    location_root: str | None = option(None, TEXT)
    renamed_from: str | None = option(None, TEXT)
    tblproperties: Mapping[str, str] = option({}, _PROPERTIES)

    def __post_init__(self) -> None:
        if self.partition_by and self.cluster_by:
            raise _conflict("Delta cannot combine `partition_by` and `cluster_by`", "Keep one of them.")
        if self.fuse is not Fuse.OFF and self.fuse_ceiling is None:
            raise _conflict("`fuse` has no `fuse_ceiling`", "Say how many changed rows are too many.")
        if self.diamond_schedule_policy is Pace.SLOWEST and self.diamond_consistency is Consistency.NONE:
            raise _conflict(
                "`diamond_schedule_policy` is slowest", "That needs `diamond_consistency` atomic."
            )


def _conflict(cause: str, hint: str) -> TrickleError:
    return TrickleError(Code.INVALID_CONFIG, cause, hint)


def read_value(name: str, value: object, reader: Reader) -> Any:
    found = reader.read(value)
    if found is None:
        raise TrickleError(Code.INVALID_CONFIG, f"`{name}` cannot be {value!r}", f"Use {reader.allowed}.")
    return found


CONFIG_NAMES = frozenset(each.name for each in fields(Config))
