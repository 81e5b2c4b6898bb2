"""A real PostgreSQL on the loopback, which asks for a password."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from integration_tests.deployments.shop import free_port

DRIVER = "org.postgresql:postgresql:42.7.7"
USER, PASSWORD = "shop", "not-for-any-log"
#: Debian keeps the server's programs off the PATH.
_PATH = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])


@dataclass
class Postgres:
    port: int
    log: Path

    @property
    def environment(self):
        """For `psql`."""
        own = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGDATABASE": "postgres"}
        return {**own, "PGUSER": USER, "PGPASSWORD": PASSWORD}

    @property
    def options(self):
        """For Spark."""
        url = f"jdbc:postgresql://127.0.0.1:{self.port}/postgres"
        return {"url": url, "driver": "org.postgresql.Driver", "user": USER, "password": PASSWORD}

    def catalog(self, name):
        """The settings that make it a catalog of Spark's."""
        key, kind = (
            f"spark.sql.catalog.{name}",
            "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
        )
        return {key: kind, **{f"{key}.{option}": value for option, value in self.options.items()}}

    def sql(self, *statements):
        return self.psql(*(f"--command={each}" for each in statements))

    def psql(self, *arguments):
        command = [shutil.which("psql", path=_PATH), "--set=ON_ERROR_STOP=1", *arguments]
        return subprocess.check_output(command, env=os.environ | self.environment, text=True)

    @contextmanager
    def reads_of(self, table):
        """Fills a list with the queries for rows of `table` that arrive meanwhile."""
        start, found = self.log.stat().st_size, []
        yield found
        lines = self.log.read_bytes()[start:].decode().splitlines()
        found += [each for each in lines if "SELECT" in each and table in each and "1=0" not in each]


@contextmanager
def running():
    if not shutil.which("initdb", path=_PATH):
        raise RuntimeError("These tests need PostgreSQL's server: apt install postgresql")
    with tempfile.TemporaryDirectory() as folder:
        # It refuses to run as root.
        user, server = "nobody" if os.geteuid() == 0 else None, Postgres(free_port(), Path(folder, "log"))
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [shutil.which(program, path=_PATH), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb", f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-EUTF8"
        )
        options = f"-p {server.port} -h 127.0.0.1 -k '' -F -c log_statement=all"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield server
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
