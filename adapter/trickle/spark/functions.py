"""What a function that is not built into Spark does, as far as Spark will say."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlparse

from pyspark.sql import DataFrame, SparkSession

from trickle.planner.fingerprint import digest
from trickle.spark.failures import SparkError, translated
from trickle.spark.lake import Lake
from trickle.spark.meaning import changes_a_view
from trickle.spark.python_code import code_digest
from trickle.sql.catalog import UnsupportedError
from trickle.storage.marks import Identity
from trickle.syntax.names import quote_name
from trickle.syntax.tokens import words

#: Spark takes no Java or Scala function with more.
_MOST_ARGUMENTS = 22
_OF_SPARK = ("org.apache.hadoop.hive.ql.udf.", "org.apache.spark.sql.catalyst.")
_ORDER = "spark.sql.functionResolution.sessionOrder"
#: Keywords that a bracket often follows. Spark's own list, `sql_keywords()`, takes over ten seconds to make.
_BEFORE_BRACKETS = frozenset(
    """all and as between by cube distinct else except exists filter from group having in intersect join
    lateral not on or over pivot qualify rollup select sets then union unpivot using values varchar when
    where""".split()
)


class Functions:
    """Spark is asked once about each name."""

    _built_in: ClassVar[set[str]] = set()

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._descriptions: dict[str, str] = {}

    def called_in(self, text: str) -> list[str]:
        """The functions that `text` calls. A name that only looks like a call does no harm."""
        tokens = [token.strip("`").lower() for token in words(text)]
        names = set()
        for end in (at for at, token in enumerate(tokens) if at and token == "("):
            start = end - 1
            while start > 1 and tokens[start - 1] == ".":
                start -= 2
            names.add("".join(tokens[start:end]))
        return sorted(name for name in names if re.match(r"\w", name) and self._may_be_call(name))

    def body(self, name: str) -> str | None:
        """The definition of a function written in SQL; None for any other."""
        about = self.description(name)
        body = re.search(r"^Body:\s*(.*)", about, re.MULTILINE | re.DOTALL)
        signature = re.search(r"^Input:.*?^Returns:[^\n]*", about, re.MULTILINE | re.DOTALL)
        return body and f"{body[1]}\n{signature[0] if signature else ''}"

    def identity(self, name: str) -> Identity | None:
        """Of all but a SQL function's `body`; None if there is no such function.

        Raises `UnsupportedError` if nothing tells this function from the next of its name.
        """
        about = self.description(name)
        if not about:
            return None
        if self.body(name):
            head = about.partition("\nBody:")[0]
            settings = re.findall(r"^(?:Configs:)?\s+(spark\.[\w.]+)=(.*)", head, re.MULTILINE)
            collation = re.findall(r"^Collation:\s*(.*)", head, re.MULTILINE)
            return Identity(digest(sorted(each for each in settings if changes_a_view(each[0])), collation))
        # A registered function has no class, or that of the closure which registered it.
        found = re.search(r"^Class: ((?!null$)[\w.$]+)$", about, re.MULTILINE)
        with translated():
            is_class = found and "$$" not in found[1] and "UDFRegistration" not in found[1]
            return self._of_class(name, found[1]) if found and is_class else self._of_registered(name)

    def description(self, name: str) -> str:
        """Empty for a function that is built in, or is not there."""
        if name not in self._descriptions:
            rows = []
            try:
                if not self._is_built_in(name):
                    rows = self._lake.run(f"DESCRIBE FUNCTION EXTENDED {_quoted(name)}")
            except SparkError as error:
                if not error.refused:
                    raise
            lines = [row[0] for row in rows if not re.match("Create Time|Owner|Comment", row[0])]
            self._descriptions[name] = "\n".join(lines)
        return self._descriptions[name]

    def _may_be_call(self, name: str) -> bool:
        """Asking the metastore about each `in (` and `over (` would be slow."""
        return (name not in _BEFORE_BRACKETS or name in self._users) and bool(self.description(name))

    def _is_built_in(self, name: str) -> bool:
        if not self._built_in:
            self._built_in.update(row[0] for row in self._lake.run("SHOW SYSTEM FUNCTIONS"))
        return name in self._built_in and not (self._users_come_first and name in self._users)

    @cached_property
    def _users_come_first(self) -> bool:
        """Before Spark 4.2 they always do."""
        with suppress(SparkError):
            return self._lake.setting(_ORDER).lower() == "first"
        return True

    @cached_property
    def _users(self) -> set[str]:
        return {row[0].rpartition(".")[2].lower() for row in self._lake.run("SHOW USER FUNCTIONS")}

    def _of_class(self, name: str, java_class: str) -> Identity:
        if java_class.startswith(_OF_SPARK):
            return Identity(digest(java_class))
        jar = self._jar_of(name, java_class) if isinstance(self._lake.spark, SparkSession) else None
        return Identity(digest(java_class, jar) if jar else "", self._of_run(java_class))

    def _jar_of(self, name: str, java_class: str) -> str | None:
        # Spark loads a function's jars when it is first called.
        self._call(name, most=1)
        loader = self._lake.spark._jsparkSession.sharedState().jarClassLoader()
        url = loader.getResource(java_class.replace(".", "/") + ".class")
        place = urlparse(url.getPath().partition("!")[0]) if url and url.getProtocol() == "jar" else None
        jar = Path(unquote(place.path)) if place and place.scheme == "file" else None
        return _jar_digest(jar, self._of_run()) if jar and jar.is_file() else None

    def _of_registered(self, name: str) -> Identity:
        call = self._call(name, _MOST_ARGUMENTS)
        if call is not None:
            pickled = _pickle_of(call) if isinstance(self._lake.spark, SparkSession) else None
            if pickled and (content := code_digest(pickled[0])):
                return Identity(digest(content, *pickled[1:]))
            # The hash of a plan covers the very object that was registered.
            again = self._call(name, _MOST_ARGUMENTS)
            if again is not None and again.semanticHash() == call.semanticHash():
                return Identity(run=self._of_run(call.semanticHash()))
        raise UnsupportedError(f"Spark does not say what the function {name}() does, so it may have changed")

    def _call(self, name: str, most: int) -> DataFrame | None:
        for count in range(1, most + 2):
            nulls = ", ".join(["NULL"] * (count % (most + 1)))
            try:
                with translated():
                    return self._lake.spark.sql(f"SELECT {_quoted(name)}({nulls})")
            except SparkError as error:
                if not error.refused:
                    raise
        return None

    def _of_run(self, *parts: object) -> str:
        return digest(self._lake.setting("spark.app.id"), *parts)


def _quoted(name: str) -> str:
    return quote_name(*name.split("."))


def _pickle_of(call: DataFrame) -> tuple[bytes, int, bool] | None:
    """A Python function's code, its kind, and whether it is deterministic."""
    node: Any = call._jdf.queryExecution().analyzed().expressions().head()
    while not node.nodeName().startswith("PythonUD"):
        if node.children().isEmpty():
            return None
        node = node.children().head()
    return bytes(node.func().command().unsafeArray()), node.evalType(), node.udfDeterministic()


@lru_cache(maxsize=256)
def _jar_digest(jar: Path, run: str) -> str:
    """Read once in a `run`, as the JVM keeps the classes that it has loaded."""
    with jar.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
