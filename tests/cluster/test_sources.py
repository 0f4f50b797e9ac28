"""Live data from a real PostgreSQL."""

import json

import psycopg
import pytest

from tests.conftest import ADA, EXAMPLES, states

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def postgresql(servers):
    with psycopg.connect(url := servers.postgres.new_database()) as connection:
        connection.execute((EXAMPLES / "orders.sql").read_text() + "CREATE SEQUENCE tickets")
    return url.replace("postgresql:", "postgresql+psycopg:")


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
