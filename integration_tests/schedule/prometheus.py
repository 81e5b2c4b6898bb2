"""A real Prometheus, with the shipped rules, on a server's metrics."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import yaml

SHIPPED = Path(__file__).parents[2] / "examples/monitoring"
RULES = SHIPPED / "alert_rules.yml"
_PANELS = json.loads((SHIPPED / "grafana_dashboard.json").read_text())["panels"]
DASHBOARD = [target["expr"] for panel in _PANELS for target in panel["targets"]]


@contextmanager
def scraping(address, folder):
    """Yields a function that gives the queries which have found no data within a minute."""
    job = {"job_name": "trickle", "scrape_interval": "1s", "static_configs": [{"targets": [address]}]}
    settings = folder / "prometheus.yml"
    settings.write_text(yaml.safe_dump({"scrape_configs": [job], "rule_files": [str(RULES)]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        own = f"127.0.0.1:{free.getsockname()[1]}"

    def has_data(query):
        url = f"http://{own}/api/v1/query?{urlencode({'query': query})}"
        with suppress(OSError), urllib.request.urlopen(url) as answer:
            return any(series["value"][1] != "NaN" for series in json.load(answer)["data"]["result"])
        return False

    def unanswered(queries):
        deadline = time.monotonic() + 60
        while (
            queries := [query for query in queries if not has_data(query)]
        ) and time.monotonic() < deadline:
            time.sleep(1)
        return queries

    options = {"config.file": settings, "storage.tsdb.path": folder / "series", "web.listen-address": own}
    command = ["prometheus", *(f"--{name}={value}" for name, value in options.items())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield unanswered
        finally:
            process.terminate()
