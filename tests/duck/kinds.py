"""What a refresh is shown of one change, by each kind of source: the rows that went, and those that came."""

from trickle.frontier import Position
from trickle.sources.listing import Listing


def with_feed(rng, rows, inserted, deleted):
    return list(deleted), list(inserted)


def without_feed(rng, rows, inserted, deleted):
    """A file that loses a row is removed, and its other rows are added again."""
    old, new = _written(rng, rows, inserted, deleted)
    gone, came = (
        [row for path, file in a.items() if b.get(path) is not file for row in file]
        for a, b in ((old, new), (new, old))
    )
    return gone, came


def files(rng, rows, inserted, deleted):
    """The product's own listing says which to read. A file may arrive with any time."""
    old, new = _written(rng, rows, inserted, deleted)
    before = Listing({path: (1, rng.randint(1, 3)) for path in old})
    stamps = {
        path: before.files[path] if old.get(path) is new[path] else (2, rng.randint(1, 9)) for path in new
    }
    read, dropped = Listing(stamps).since(Position(before.digest, before.newest), before.files.items)
    assert (read, dropped) == tuple(
        {path for path in a if b.get(path) is not a[path]} for a, b in ((new, old), (old, new))
    )
    return [row for path in sorted(dropped) for row in old[path]], [
        row for path in sorted(read) for row in new[path]
    ]


def overwritten(rng, rows, inserted, deleted):
    """As a mirror that is loaded whole again."""
    return list(rows), [row for file in _written(rng, rows, inserted, deleted)[1].values() for row in file]


KINDS = (with_feed, without_feed, files, overwritten)


def _written(rng, rows, inserted, deleted):
    """The rows by file, before and after. A file that stays as it was is the same list."""
    old = {}
    for row in rows:
        old.setdefault(f"old{rng.randrange(4)}", []).append(row)
    new = dict(old)
    for row in deleted:
        path = next(path for path, file in new.items() if row in file)
        new[path] = list(new[path])
        new[path].remove(row)
    return old, {path: file for path, file in {**new, "new": list(inserted)}.items() if file}
