"""Which changes of a column leave its older files readable."""

import pytest

from trickle.delta.fields import Field


def field(name, type="long", nullable=True, stored=None):
    metadata = {"delta.columnMapping.physicalName": stored} if stored else {}
    return {"name": name, "type": type, "nullable": nullable, "metadata": metadata}


def struct(*fields):
    return field("s", {"type": "struct", "fields": list(fields)})


def array(of):
    return field("s", {"type": "array", "elementType": of["type"], "containsNull": True})


A, B = field("a"), field("b")


@pytest.mark.parametrize(
    ("old", "new", "reads"),
    [
        (struct(A), struct(B, A), True),
        (array(struct(A)), array(struct(A, B)), True),
        (field("a", nullable=False), A, True),
        (A, field("a", nullable=False), False),
        (struct(A, B), struct(A), False),
        (struct(A), struct(A, field("b", nullable=False)), False),
        (struct(A), struct(field("a", "integer")), False),
        (struct(A), struct(field("a", stored="col-1")), False),
    ],
)
def test_older_files(old, new, reads):
    assert Field.of(new).reads(Field.of(old)) is reads
