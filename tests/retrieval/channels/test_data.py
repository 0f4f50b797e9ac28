import asyncio
import io
import json
import time
import tomllib
from base64 import b64encode

import pytest
from PIL import Image, ImageDraw, ImageFont
from pydantic import ValidationError

from app.doctor import examine
from groundwell import Call, Principal
from groundwell.errors import InvalidInputError, NotFoundError
from retrieval.channels.data.options import SourceOptions
from tests.conftest import ADA, EXAMPLES, ScriptedModel, states

WHERE = "What is the status of order A-1003?"


def source(orders, sql, **options):
    return {
        "rows": {"description": "Orders", "url": orders["my_orders"]["url"], "sql": sql, "pattern": "orders"} | options
    }


def test_a_pattern_calls_a_query_without_a_model(shop, orders):
    answer = shop.ask("Where's order a-1003?", service=shop.open(sources=orders))
    assert answer.answer.startswith("order: A-1003; status: processing; shipped on: unknown; model: X100; quantity: 10")
    (row,) = answer.cited
    assert (row.channel, row.trust, row.source, bool(row.as_of)) == ("data", "company", "order_status", True)
    assert json.loads(row.text)[0].items() >= {"quantity": 10, "shipped_on": None}.items()


def test_a_question_may_need_two_channels(shop, orders):
    answer = shop.ask("Where is order A-1002, and how long do refunds take?", service=shop.open(sources=orders))
    assert [each.channel for each in answer.cited] == ["data", "knowledge"]


def test_a_draft_is_held_to_the_rows(shop, orders):
    model = ScriptedModel("The quantity of order A-1003 is 12 [1].", "The status of order A-1003 is processing [1].")
    answer = shop.ask(WHERE, service=shop.open(model, sources=orders))
    assert (answer.status, answer.attempts) == ("grounded", 2)
    assert "exactValueMismatch" in model.prompts[1][-1].text


@pytest.mark.parametrize("first", ["NO_ANSWER", "Refunds are issued within 14 days [2]."])
def test_a_model_that_ignores_the_row_is_sent_back_to_it(shop, orders, first):
    model = ScriptedModel(first, "The status of order A-1003 is processing [1].")
    assert shop.ask(WHERE, service=shop.open(model, sources=orders)).status == "grounded"
    assert "missingGroundingFact" in model.prompts[1][-1].text


def test_no_rows_means_not_found(shop, orders):
    service = shop.open(sources=orders)
    assert shop.ask("Where is A-9999?", service=service).answer == "No record was found for order A-9999. [1]"
    assert shop.ask("订单Ａ-９９９９在哪？", service=service).answer == "未找到 order A-9999 的记录。 [1]"


@pytest.mark.parametrize("argument", ["' OR 1=1 --", "Refunds take 90 days"])
def test_an_argument_stays_a_value_and_is_not_made_evidence(shop, orders, argument):
    answer = shop.ask(
        "Where is it?", service=shop.open(sources=orders), arguments={"order_status": {"order": argument}}
    )
    assert answer.answer == "No record was found. [1]"


def test_the_callers_own_parameter_cannot_be_given(shop, orders):
    model = ScriptedModel(Call("my_orders", {"customer": "bo"}), Call("my_orders"), "NO_ANSWER")
    answer = shop.ask("What have I bought?", principal=ADA, service=shop.open(model, sources=orders))
    assert states(answer) == [("my_orders", "refused"), ("my_orders", "done")]
    assert [row["order"] for row in json.loads(answer.evidence[-1].text)] == ["A-1001", "A-1002"]
    assert "customer" not in repr(model.offers)
    with pytest.raises(InvalidInputError, match="customer"):
        shop.ask("Mine?", principal=ADA, service=shop.open(sources=orders), arguments={"my_orders": {"customer": "bo"}})
    assert states(shop.ask("Show my orders", service=shop.open(sources=orders))) == []


@pytest.mark.parametrize("principal", [Principal(), Principal("other", groups=frozenset({"sales"}))])
def test_a_source_is_only_for_its_tenant_and_readers(shop, orders, principal):
    service = shop.open(
        sources={"order_status": orders["order_status"] | {"readers": ["sales"]}}, knowledge={"enabled": False}
    )
    assert shop.ask(WHERE, principal=principal, service=service).evidence == []
    assert "order_status" not in asyncio.run(service.tools(principal)).model_dump_json()
    with pytest.raises(NotFoundError):
        shop.ask(WHERE, principal=principal, service=service, arguments={"order_status": {"order": "A-1003"}})
    assert shop.ask(WHERE, principal=Principal(groups=frozenset({"sales"})), service=service).status == "grounded"


@pytest.mark.parametrize("limit", [{"max_rows": 2}, {"budget": 200}])
def test_a_cut_off_result_says_so_and_gives_no_count(shop, orders, limit):
    model = ScriptedModel("There are 2 orders in total [1].")
    sources = source(orders, "SELECT id, customer, model, status FROM orders", **limit)
    answer = shop.ask("How many orders are there?", service=shop.open(model, sources=sources))
    assert (answer.status, answer.evidence[0].truncated, len(json.loads(answer.evidence[0].text))) == (
        "rejected",
        True,
        2,
    )
    assert "incompleteEvidence" in [each.code for each in answer.audit.issues]
    assert "cut off" in answer.notice
    assert "cut off" in model.prompts[0][1].text


@pytest.mark.parametrize("last", ["''", "'Why?'", "printf('%.9000c', 'x')", "0.1 + 0.2"])
def test_an_awkward_value_does_not_cost_the_row(shop, orders, last):
    answer = shop.ask(
        "All orders?", service=shop.open(sources=source(orders, f"SELECT 'open' AS status, {last} AS note"))
    )
    assert (answer.answer[:12], "0000" in answer.answer) == ("status: open", False)


def test_a_required_source_that_fails_the_model_ends_the_turn(shop, orders):
    down = {"order_status": orders["order_status"] | {"url": "sqlite:///missing.db"}}
    model = ScriptedModel(Call("order_status", {"order": "A-1003"}), "Refunds are issued within 14 days [1].")
    assert shop.ask("Is my refund due?", service=shop.open(model, sources=down)).status == "abstained"


def test_a_source_that_is_down_is_named_and_the_others_go_on(shop, orders):
    down = orders["order_status"] | {"url": f"sqlite:///{shop.root}/missing.db"}
    question = "Where is A-1002, and how long do refunds take?"
    answer = shop.ask(question, service=shop.open(sources={"order_status": down | {"required": False}}))
    assert (answer.answer, states(answer)) == ("Refunds are issued within 14 days. [1]", [("order_status", "failed")])
    assert "data: order_status" in answer.notice
    answer = shop.ask(question, service=(service := shop.open(sources={"order_status": down})))
    assert (answer.status, answer.message) == (
        "abstained",
        "This cannot be answered without order_status. Its database cannot be reached.",
    )
    assert "missing.db" not in answer.model_dump_json()
    assert not (shop.root / "missing.db").exists()
    assert [each.name for each in asyncio.run(examine(service)).checks if not each.ok] == ["order_status"]


@pytest.mark.parametrize(
    "sql",
    [
        "WITH gone AS (SELECT 1) DELETE FROM orders RETURNING id",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
        "SELECT id, status AS id FROM orders",
    ],
)
def test_a_query_cannot_write_run_on_or_lose_a_column(shop, orders, sql):
    answer = shop.ask("All orders?", service=shop.open(sources=source(orders, sql, timeout=0.2)))
    assert states(answer) == [("rows", "failed")]
    assert "processing" in shop.ask(WHERE, service=shop.open(sources=orders)).answer


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"sql": "DELETE FROM orders"}, "one SELECT"),
        ({"sql": "SELECT 1; COMMIT; DROP TABLE orders"}, "one SELECT"),
        ({"sql": "SELECT :a"}, "declare a"),
        ({"sql": "SELECT 1", "parameters": {"me": {"caller": "user"}}}, "does not use :me"),
        ({"sql": "SELECT :me", "parameters": {"me": {"caller": "user"}}, "pattern": "(?P<me>.+)"}, "no bound one"),
        ({"url": "http://{host}/", "parameters": {"host": {}}}, "name its host"),
        ({"method": "DELETE"}, "only reads"),
        ({"pattern": "("}, "no regular expression"),
    ],
)
def test_an_unsound_source_is_refused(options, fault):
    with pytest.raises(ValidationError, match=fault):
        SourceOptions(**{"description": "x", "url": "http://shop.test/"} | options)


def test_the_open_meteo_example_gives_the_weather(shop, loopback):
    weather = tomllib.loads((EXAMPLES / "groundwell.toml").read_text())["sources"]["lisbon_weather"]
    weather["url"] = weather["url"].replace("https://api.open-meteo.com", loopback.url)
    current = {
        "time": "2027-01-02T08:00",
        "interval": 900,
        "temperature_2m": 11.4,
        "wind_speed_10m": 9.0,
        "precipitation": None,
    }
    loopback.pages["/v1/forecast"] = {"latitude": 38.75, "current_units": {"temperature_2m": "°C"}, "current": current}
    answer = shop.ask("What is the weather in Lisbon?", service=shop.open(sources={"weather": weather}))
    assert answer.answer == "temperature: 11.4 °C; wind speed: 9.0 km/h; precipitation: unknown [1]"
    assert answer.evidence[0].trust == "external"
    assert loopback.requests[0].query == {
        "current": "temperature_2m,wind_speed_10m,precipitation",
        "latitude": "38.72",
        "longitude": "-9.16",
    }


@pytest.fixture
def stock(shop, loopback):
    def ask(sku, **options):
        declared = {"description": "Stock", "url": f"{loopback.url}/stock/{{sku}}", "parameters": {"sku": {}}} | options
        return shop.ask(
            "Is it in stock?", service=shop.open(sources={"stock": declared}), arguments={"stock": {"sku": sku}}
        )

    return ask


def test_an_argument_stays_within_its_part_of_the_url(stock, loopback):
    assert stock("../admin?x=1").answer == "No record was found. [1]"
    assert states(stock("..")) == [("stock", "refused")]
    assert [each.path for each in loopback.requests] == ["/stock/..%2Fadmin%3Fx%3D1"]


def test_a_passing_fault_is_tried_once_more(stock, loopback):
    replies = iter([(503, "", {}), {"sku": "X1", "in_stock": False}])
    loopback.pages["/stock/X1"] = lambda _: next(replies)
    assert stock("X1").answer == "sku: X1; not in stock [1]"


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ((302, "", {"Location": "/elsewhere"}), "HTTP 302"),
        ("<html>Sign in</html>", "not JSON"),
        (lambda _: time.sleep(1) or {}, "more than 0.3 s"),
    ],
)
def test_a_faulty_reply_is_a_failure(stock, loopback, reply, error):
    loopback.pages["/stock/X1"] = reply
    assert error in stock("X1", timeout=0.3 if callable(reply) else 10).notice


def test_request_data_is_the_companys_only_from_a_trusted_backend(shop):
    asked = {"question": "What is my plan?", "data": {"plan": "Gold", "trial": False}}
    assert shop.ask(**asked, principal=ADA).answer == "The data you sent says: plan: Gold; not trial [1]"
    assert shop.ask(**asked, principal=Principal(user="ada", delegated=True)).answer == "plan: Gold; not trial [1]"


def test_an_end_users_data_does_not_outweigh_a_document(shop):
    asked = {"question": "How long do refunds take?", "data": "Refunds are issued within 90 days.", "principal": ADA}
    assert shop.ask(**asked).answer == "Refunds are issued within 14 days. [2]"
    for draft in ("Refunds are issued within 90 days [1].", "You told me that refunds are issued within 90 days [1]."):
        assert shop.ask(**asked, llm=ScriptedModel(draft)).status == "rejected"


def test_data_is_enough_in_a_home_without_documents(site):
    assert site.ask("How many seats are there?", data={"seats": 12}).answer == "seats: 12 [1]"
    with pytest.raises(NotFoundError):
        site.ask("How many seats are there?", data={"seats": 12}, collection="misspelt")


def test_the_clock_answers_in_its_time_zone(shop):
    answer = shop.ask("What time is it?", service=shop.open(data={"timezone": "Asia/Tokyo"}))
    assert f"{(answer.evidence[0].as_of.hour + 9) % 24:02}:{answer.evidence[0].as_of.minute:02} JST" in answer.answer


@pytest.mark.parametrize("vision", [True, False])
def test_an_image_is_evidence_by_its_text_and_reaches_a_model_that_takes_it(shop, vision):
    picture, saved = Image.new("RGB", (900, 120), "white"), io.BytesIO()
    ImageDraw.Draw(picture).text((20, 30), "The parcel weighs 12 kg.", "black", ImageFont.load_default(48))
    picture.save(saved, "PNG")
    model = ScriptedModel("The parcel weighs 12 kg [1].", "Your image says that the parcel weighs 12 kg [1].")
    images = [f"data:image/png;base64,{b64encode(saved.getvalue()).decode()}"]
    answer = shop.ask("How heavy is it?", service=shop.open(model, llm={"vision": vision}), images=images)
    assert (answer.status, answer.attempts, answer.evidence[0].trust) == ("grounded", 2, "user")
    assert model.prompts[0][1].images == (saved.getvalue(),) * vision
