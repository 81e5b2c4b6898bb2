"""What a refresh is to do. These functions read their arguments and nothing else."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from trickle.config import Config, Fuse, Strategy
from trickle.records import Action, Cause
from trickle.refresh.cost import Estimate, may_recompute
from trickle.refresh.request import Request
from trickle.storage.definition import Definition
from trickle.storage.values import Reason, Standing

#: Under these the table's meaning or shape is new, and not just its rows.
_REINITIALIZING = (Cause.REDEFINED, Cause.LAYOUT, Cause.THAWED)


@dataclass(frozen=True)
class Skip:
    reason: Reason
    #: If the fuse holds it: how many checks in a row have now found too many changes.
    strikes: int = 0


@dataclass(frozen=True)
class Blow:
    """The fuse stops every refresh until it is reset."""

    why: str
    strikes: int


@dataclass(frozen=True)
class Refuse:
    """Only a recompute would do, and `full_refresh` is false."""

    reason: Reason


@dataclass(frozen=True)
class LeaveEmpty:
    """Make the table, with no rows."""


@dataclass(frozen=True)
class NoData:
    """Move the frontier past commits that changed no row, or that are to be skipped."""


@dataclass(frozen=True)
class Apply:
    estimate: Estimate | None = None


@dataclass(frozen=True)
class Rebuild:
    reason: Reason
    #: Whether its stages are recomputed too. Otherwise each is brought up to date as it can be.
    with_stages: bool = True
    estimate: Estimate | None = None

    @property
    def action(self) -> Action:
        return Action.REINITIALIZE if self.reason.code in _REINITIALIZING else Action.FULL


Decision = Skip | Blow | Refuse | LeaveEmpty | NoData | Apply | Rebuild


@dataclass(frozen=True)
class Facts:
    config: Config
    request: Request
    exists: bool = True
    #: Why the table must be built again, whatever has changed in its sources.
    outdated: Reason | None = None
    #: Why every refresh is a recompute.
    never_incremental: str | None = None
    #: Whether a source, or the clock, may give other rows than at the frontier.
    changed: bool = True
    #: Whether its plan has other stages than those that it was written from.
    replanned: bool = False
    #: Whether its stages were given up, because recomputing without them was quicker.
    bare: bool = False
    #: How many rows came or went; None if that is unknown. They are counted only for a fuse.
    pending: int | None = 0
    #: Whether that is a change of a size to recompute for.
    drastic: bool = False
    strikes: int = 0
    estimate: Estimate | None = None


def hold(request: Request, has: Definition, wanted: Definition, standing: Standing) -> Skip | Blow | None:
    """What holds a table back before its query is compiled. An edit that bears on its rows is never held."""
    config = wanted.config
    if request.by_hand or not has.is_same_query(wanted):
        return None
    if standing.fuse_blown and config.fuse is not Fuse.OFF:
        return Blow(standing.fuse_blown, standing.fuse_strikes)
    if has.layout != wanted.layout or has.may_thaw_under(wanted):
        return None
    if standing.paused:
        return Skip(Reason(Cause.PAUSED, "the table is paused"))
    if request.definition and wanted.model and not config.refresh_on_run and not request.full:
        return Skip(Reason(Cause.ONLY_DEPLOYED, "refresh_on_run is false"))
    return None


def wait_for(partial: Collection[object]) -> Reason | None:
    """A table that has rows keeps them while any of its sources is `partial`."""
    names = ", ".join(sorted(map(str, partial)))
    text = f"it waits for a real run of {names}, which has only the rows of --empty or --sample"
    return Reason(Cause.PARTIAL_SOURCE, text) if partial else None


def decide(facts: Facts) -> Decision:
    config, request, outdated = facts.config, facts.request, facts.outdated
    if not facts.exists and not config.initialize:
        return LeaveEmpty()
    if outdated:
        rebuild = Rebuild(outdated, with_stages=request.full or outdated.code not in _REINITIALIZING)
        return rebuild if request.full or outdated.code is Cause.FIRST_BUILD else permitted(config, rebuild)
    if has_fuse(config, request) and (held := _fuse(facts)):
        return held
    if request.skipping:
        return NoData() if facts.never_incremental or facts.bare else Apply()
    estimate = facts.estimate
    if (
        estimate
        and estimate.prefers_recompute
        and may_recompute(config)
        and config.max_delta_fraction is None
    ):
        text = f"{estimate}; refresh_strategy='differential' would apply them"
        return Rebuild(Reason(Cause.CHEAPER, text), estimate=estimate)
    if reason := _cannot_apply(facts):
        if facts.bare and not facts.changed and config.full_refresh is False:
            # No row can be lost yet. After the next change, the config would forbid it.
            return Rebuild(reason)
        return permitted(config, Rebuild(reason)) if facts.changed else NoData()
    return Apply(estimate)


def permitted(config: Config, rebuild: Rebuild) -> Rebuild | Refuse:
    return Refuse(rebuild.reason) if config.full_refresh is False else rebuild


def has_fuse(config: Config, request: Request) -> bool:
    return config.fuse is not Fuse.OFF and not request.by_hand


def _cannot_apply(facts: Facts) -> Reason | None:
    if facts.never_incremental:
        return Reason(Cause.NOT_INCREMENTAL, facts.never_incremental)
    if facts.bare:
        return Reason(Cause.REPLANNED, "it went without its stages, and needs them to apply changes")
    if facts.replanned:
        text = "the plan has changed with the table's configs or the size of its sources"
        return Reason(Cause.REPLANNED, text)
    if facts.config.refresh_strategy is Strategy.FULL:
        return Reason(Cause.STRATEGY, "refresh_strategy is full")
    return None


def _fuse(facts: Facts) -> Skip | Blow | None:
    config, pending, strikes = facts.config, facts.pending, facts.strikes + 1
    ceiling = config.fuse_ceiling or 0
    if pending is not None and (pending <= ceiling or (config.fuse is Fuse.AUTO and not facts.drastic)):
        return None
    size = "a change of unknown size may be" if pending is None else f"{pending:,} pending changes are"
    why = f"{size} over the fuse_ceiling of {ceiling:,}"
    if strikes >= config.fuse_sensitivity:
        return Blow(why, strikes)
    return Skip(Reason(Cause.FUSE, f"{why}; held at check {strikes} of {config.fuse_sensitivity}"), strikes)
