"""Live data from a real PostgreSQL, started on loopback from Debian's package."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.conftest import ADA, EXAMPLES, states

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def postgresql():
    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        user = None if os.geteuid() else "nobody"
        shutil.chown(folder, user or os.geteuid())

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", f"{folder}/data", *arguments], user=user, cwd=folder, check=True)

        run("initdb", "-U", "shop", "-A", "trust", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="shop", dbname="postgres") as connection:
                connection.execute((EXAMPLES / "orders.sql").read_text() + "CREATE SEQUENCE tickets")
            yield f"postgresql+psycopg://shop@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def ask(shop, url, sql, **options):
    sources = {"rows": {"description": "Rows", "url": url, "sql": sql, "pattern": "rows"} | options}
    return shop.ask("Show the rows", service=shop.open(sources=sources))


def test_the_samples_sources_run_on_it(shop, orders, postgresql):
    service = shop.open(sources={name: each | {"url": postgresql} for name, each in orders.items()})
    assert "status: shipped" in shop.ask("Where is order A-1002?", service=service).answer
    assert shop.ask("Show my orders", principal=ADA, service=service).answer.count("order: A-") == 2


def test_values_keep_their_types(shop, postgresql):
    sql = "SELECT 19.90::numeric AS price, 12345678901234567890.12 AS big, false AS paid, DATE '2027-01-02' AS day"
    answer = ask(shop, postgresql, sql)
    assert json.loads(answer.cited[0].text) == [
        {"price": 19.9, "big": "12345678901234567890.12", "paid": False, "day": "2027-01-02"}
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT nextval('tickets')",
        "SELECT pg_sleep(60)",
    ],
)
def test_a_query_cannot_write_or_run_on(shop, postgresql, sql):
    assert states(ask(shop, postgresql, sql, timeout=1)) == [("rows", "failed")]
    assert ask(shop, postgresql, "SELECT count(*) AS orders FROM orders").answer == "orders: 5 [1]"
