"""`trickle watch`. The engine is asked from worker threads, so the screen never waits for Spark."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import ScrollableContainer
from textual.widgets import DataTable, Footer, Input, Sparkline, Static, TabbedContent, TabPane

from trickle.errors import TrickleError
from trickle.records import Alert, Check, Dependency, Gate, HistoryEntry, Owner, Status
from trickle.render import Format, render
from trickle.render.graph import as_tree, colour_of
from trickle.spark.hosting.guest import HostedEngine

if TYPE_CHECKING:
    from trickle.engine import Engine

#: The panes scroll sideways, so their tables need not fit the terminal.
_UNWRAPPED = 10_000

_ORDERS: Sequence[Callable[[Status], object]] = (
    lambda status: status.table,
    lambda status: -status.staleness_seconds,
    lambda status: status.status == "ACTIVE",
)
_ENTRIES = 200


@dataclass(frozen=True)
class _Reading:
    statuses: Sequence[Status] = ()
    history: Sequence[HistoryEntry] = ()
    checks: Sequence[Check] = ()
    graph: Sequence[Dependency] = ()
    alerts: Sequence[Alert] = ()
    gates: Sequence[Gate] = ()
    #: The history of the table that was selected, which busier ones may have pushed out of `history`.
    chosen: Sequence[HistoryEntry] = ()
    #: Why it is an earlier reading.
    trouble: str = ""


class Watch(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#tables"
    CSS = """
    #filter { height: 1; border: none; }
    #tables { height: 1fr; }
    ScrollableContainer > Static { width: auto; }
    #times { height: 2; }
    #detail { height: 4; }
    #notice { dock: bottom; height: 1; margin-bottom: 1; color: $warning; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        ("r", "call('refresh')", "Refresh"),
        ("p", "call('pause')", "Pause"),
        ("u", "call('resume')", "Resume"),
        ("x", "call('repair')", "Repair"),
        ("f", "call('reset_fuse')", "Re-arm"),
        ("g", "gate", "Gate"),
        ("s", "sort", "Sort"),
        Binding("slash", "app.focus('filter')", show=False),
        ("q", "quit", "Quit"),
        *(Binding(str(number), f"tab({number})", show=False) for number in range(1, 6)),
    ]

    def __init__(self, engine: Engine, owner: Owner | None, interval: float) -> None:
        super().__init__()
        self._engine, self._owner, self._interval = engine, owner, interval
        self._reading, self._order = _Reading(), 0
        self._rows: list[Status] = []

    def compose(self) -> ComposeResult:
        with TabbedContent():
            with TabPane("1 Tables"):
                yield Input(placeholder="/ filters by name", id="filter")
                yield DataTable(id="tables", cursor_type="row")
                yield Sparkline([], id="times")
                yield Static(id="detail", markup=False)
            for number, title in enumerate(("Graph", "Log", "Health", "Alerts"), 2):
                with TabPane(f"{number} {title}"), ScrollableContainer():
                    yield Static(id=title.lower(), markup=False)
        yield Static(id="notice", markup=False)
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(DataTable).add_columns("table", "status", "last action", "behind", "schedule")
        self._poll()

    def action_tab(self, number: int) -> None:
        pane = self.query(TabPane)[number - 1]
        self.query_one(TabbedContent).active = pane.id or ""
        pane.query("DataTable, ScrollableContainer").first().focus()

    def action_sort(self) -> None:
        self._order = (self._order + 1) % len(_ORDERS)
        self._show_tables()

    def action_call(self, operation: str) -> None:
        def call(table: str) -> str:
            done = getattr(self._engine, operation)(table)
            return f"{table}: {getattr(done, 'action', None) or done.status}"

        self._on_selected(operation.replace("_", " "), call)

    def action_gate(self) -> None:
        """Opens the gates of the table's sources; or, if none is closed, closes them all."""

        def toggle(table: str) -> str:
            sources = [name for each in self._reading.graph if each.table == table for name in each.sources]
            closed = [gate.source for gate in self._engine.gates() if gate.source in sources]
            for source in closed or sources:
                (self._engine.ungate if closed else self._engine.gate)(source)
            return f"{'Opened' if closed else 'Closed'} the gate of {', '.join(closed or sources)}"

        self._on_selected("gate the sources of", toggle)

    def _on_selected(self, what: str, work: Callable[[str], str]) -> None:
        def run(table: str) -> None:
            try:
                self.call_from_thread(self._say, work(table))
            except TrickleError as error:
                self.call_from_thread(self._say, str(error))

        if selected := self._selected():
            self._say(f"{what} {selected.table}…")
            self.run_worker(partial(run, selected.table), thread=True)

    def _poll(self) -> None:
        # Timers, workers and messages still arrive while the widgets are being removed.
        if not self.is_running:
            return
        selected = self._selected()
        self.run_worker(partial(self._read, selected.table if selected else None), thread=True)

    def _read(self, chosen: str | None) -> None:
        engine, owner = self._engine, self._owner
        if isinstance(hosted := cast(object, engine), HostedEngine):
            hosted.make_way()
        try:
            reading = _Reading(
                engine.status(owner=owner),
                engine.history(owner=owner, limit=_ENTRIES),
                engine.health(owner=owner),
                engine.graph(owner=owner),
                engine.alerts(limit=_ENTRIES),
                engine.gates(),
                engine.history(chosen, limit=_ENTRIES) if chosen else (),
            )
        except TrickleError as error:
            reading = replace(self._reading, trouble=f"Trying again: {error.cause}")
        if self.is_running:
            self.call_from_thread(self._show, reading)

    def _show(self, reading: _Reading) -> None:
        if not self.is_running:
            return
        if reading.trouble != self._reading.trouble:
            self._say(reading.trouble)
        self._reading = reading
        self._show_tables()
        self.query_one("#graph", Static).update(Text.from_ansi(as_tree(reading.graph, coloured=True)))
        self.query_one("#log", Static).update(render(HistoryEntry, reading.history, Format.TABLE, _UNWRAPPED))
        self.query_one("#health", Static).update(render(Check, reading.checks, Format.TABLE, _UNWRAPPED))
        self.query_one("#alerts", Static).update(render(Alert, reading.alerts, Format.TABLE, _UNWRAPPED))
        self.set_timer(self._interval, self._poll)

    @on(Input.Changed)
    def _show_tables(self) -> None:
        if not self.is_running:
            return
        grid, selected = self.query_one(DataTable), self._selected()
        wanted = self.query_one(Input).value.lower()
        shown = [status for status in self._reading.statuses if wanted in status.table]
        self._rows = sorted(shown, key=_ORDERS[self._order])  # type: ignore[arg-type]
        grid.clear()
        for status in self._rows:
            word = Text(status.status, colour_of(status))
            behind = f"{status.staleness_seconds:.0f} s" if status.pending_sources else ""
            grid.add_row(Text(status.table), word, status.last_action or "", behind, Text(status.schedule))
        grid.move_cursor(
            row=next((n for n, s in enumerate(self._rows) if selected and s.table == selected.table), 0)
        )
        self._show_detail()

    @on(Input.Submitted)
    def _leave_filter(self) -> None:
        self.query_one(DataTable).focus()

    @on(DataTable.RowHighlighted)
    def _show_detail(self) -> None:
        if not self.is_running:
            return
        status = self._selected()
        found = (self._reading.chosen, self._reading.history)
        entries = max(([e for e in each if status and e.table == status.table] for each in found), key=len)
        self.query_one(Sparkline).data = [entry.seconds for entry in reversed(entries)]
        lines = (
            [f"{len(entries)} recent refreshes, the last in {entries[0].seconds:.1f} s"] if entries else []
        )
        if status:
            lines += filter(None, (status.last_error, status.fuse_blown, status.reason))
            lines += (
                [f"changes wait in {', '.join(status.pending_sources)}"] if status.pending_sources else []
            )
            lines += [
                f"{gate.source} is gated" for gate in self._reading.gates if status.table in gate.readers
            ]
        self.query_one("#detail", Static).update("\n".join(lines))

    def _selected(self) -> Status | None:
        row = self.query_one(DataTable).cursor_row
        return self._rows[row] if 0 <= row < len(self._rows) else None

    def _say(self, words: str) -> None:
        if self.is_running:
            self.query_one("#notice", Static).update(words)
