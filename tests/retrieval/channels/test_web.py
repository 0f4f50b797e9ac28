"""Every request here goes to a server of the test's own. Other addresses are only ever judged, as values."""

import asyncio
import gzip
import time
from ipaddress import ip_address

import pytest
from ddgs.engines.duckduckgo import Duckduckgo

from groundwell import Call, GroundwellError
from retrieval.channels.web.guard import GuardedClient, is_public
from retrieval.channels.web.options import WebOptions
from tests.conftest import ADA, Loopback, ScriptedModel, states

QUESTION = "How tall is the Belem Tower?"
PAGE = "<nav>Home</nav><h1>Belem Tower</h1><p>It was built in 1519.</p>"
PAGE += "<h2>Size</h2><p>The Belem Tower is 30 metres tall.</p>"
OPEN = {"enabled": True, "intranet": ["127.0.0.1/32"]}


@pytest.fixture
def web(loopback):
    """SearXNG, with one result whose page it serves too."""
    result = {"url": f"{loopback.url}/tower", "title": "Belem", "content": "A tower in Lisbon.", "engine": "wikipedia"}
    loopback.pages = {
        "/search": {"query": "q", "results": [result], "answers": [], "unresponsive_engines": []},
        "/tower": PAGE,
    }
    return OPEN | {"searxng_url": loopback.url}


def paths(server):
    return [each.path for each in server.requests]


def test_the_web_is_off_by_default(shop, web, loopback):
    assert (
        shop.ask(f"{QUESTION} {loopback.url}/tower", service=shop.open(web={"searxng_url": loopback.url})).answer
        is None
    )
    assert loopback.requests == []


def test_a_found_page_is_read_and_ranked_by_passage(shop, web, loopback):
    answer = shop.ask(f"!!g :fr {QUESTION}", service=shop.open(web=web))
    assert loopback.requests[0].query == {"q": f"g fr {QUESTION}", "format": "json"}
    answer = shop.ask(QUESTION, service=shop.open(web=web))
    (cited,) = answer.cited
    assert answer.answer == f"The Belem Tower is 30 metres tall. [{cited.id}]"
    assert (cited.channel, cited.trust, cited.url) == ("web", "external", f"{loopback.url}/tower")


def test_a_private_result_is_not_fetched_and_its_summary_stands_in(shop, web, loopback):
    answer = shop.ask(QUESTION, service=shop.open(web=web | {"intranet": []}))
    assert (paths(loopback), answer.evidence[-1].text) == (["/search"], "A tower in Lisbon.")


def test_duckduckgo_is_asked_where_there_is_no_searxng(shop, web, loopback, monkeypatch):
    monkeypatch.setattr(Duckduckgo, "search_url", f"{loopback.url}/html/")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    link = f"//duckduckgo.com/l/?uddg={loopback.url.replace(':', '%3A')}%2Ftower&amp;rut=1"
    loopback.pages["/html/"] = (
        f'<div class="links_main result__body"><h2 class="result__title"><a class="result__a" href="{link}">Belem</a>'
        f'</h2><a class="result__snippet" href="{link}">A <b>tower</b>.</a></div>'
    )
    assert "30 metres" in shop.ask(QUESTION, service=shop.open(web=OPEN)).answer
    assert (paths(loopback), loopback.requests[0].query["q"]) == (["/html/", "/tower"], QUESTION)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((403, "", {}), "search.formats"),
        ({"results": [], "unresponsive_engines": [["bing", "timeout"]]}, "did not respond"),
        ("<html>", "web.searxng_url"),
        (lambda _: time.sleep(1) or {}, "more than 0.3 s"),
    ],
)
def test_a_failing_engine_is_named_and_the_documents_still_answer(shop, web, loopback, reply, cause):
    loopback.pages["/search"] = reply
    answer = shop.ask(
        "How long do refunds take?", service=shop.open(web=web | {"timeout": 0.3 if callable(reply) else 9})
    )
    assert answer.answer == "Refunds are issued within 14 days. [1]"
    assert "web: web_search" in answer.notice
    assert cause in answer.notice


def test_the_web_does_not_outweigh_a_document_and_is_redacted(shop, web, loopback):
    loopback.pages["/tower"] = "<p>Refunds are issued within 90 days. Use the key sk-abcDEF0123456789abcDEF.</p>"
    answer = shop.ask("How long do refunds take?", service=shop.open(web=web))
    assert answer.answer == "Refunds are issued within 14 days. [1]"
    assert answer.evidence[-1].text.endswith("the key [redacted].")
    answer = shop.ask(
        "How long do refunds take?", service=shop.open(ScriptedModel("Refunds are issued within 90 days [3]."), web=web)
    )
    assert [each.code for each in answer.audit.issues] == ["conflictingEvidence"]


def test_a_link_in_the_question_is_fetched_and_not_searched_for(shop, web, loopback):
    assert "30 metres" in shop.ask(f"How tall is the tower ({loopback.url}/tower)?", service=shop.open(web=web)).answer
    assert paths(loopback) == ["/tower"]


def test_talk_of_memory_is_not_searched_for(shop, web, loopback):
    for message in ("Remember that I live in Berlin.", "What do you know about me?", f"Remember I cycle. {QUESTION}"):
        shop.ask(message, principal=ADA, service=shop.open(web=web | {"pages": 0}))
    assert [each.query["q"] for each in loopback.requests] == [QUESTION]


def test_with_private_evidence_a_model_cannot_send_any_of_it_out(shop, web, loopback):
    fetches = [Call("fetch_url", {"url": f"{loopback.url}/{path}"}) for path in ("tower?refunds=14", "tower")]
    model = ScriptedModel(*fetches, Call("web_search", {"query": "refunds within 14 days"}))
    answer = shop.ask(QUESTION, service=shop.open(model, web=web))
    assert states(answer) == [("web_search", "done"), ("fetch_url", "denied"), ("fetch_url", "done")]
    assert (answer.status, answer.approval.arguments) == ("needs_approval", {"query": "refunds within 14 days"})
    assert not any("14" in str(each.query) for each in loopback.requests)


def test_without_private_evidence_a_model_searches_freely(site, web, loopback):
    model = ScriptedModel(Call("web_search", {"query": "Torre de Belem height"}), "NO_ANSWER")
    answer = site.ask(QUESTION, service=site.open(model, web=web | {"pages": 0}, knowledge={"enabled": False}))
    assert states(answer) == [("web_search", "done")] * 2


def fetch(url, names, **options):
    """`names` has, for each host, what its lookups give in turn."""

    async def resolve(host):
        return names[host].pop(0)

    return asyncio.run(GuardedClient(WebOptions(**OPEN | options), resolve).fetch(url))


def test_the_address_that_was_checked_is_the_one_connected_to(loopback):
    loopback.pages["/"] = "public"
    page = fetch(f"http://a.test:{loopback.server_port}/", {"a.test": [["127.0.0.1"], ["127.0.0.2"]]})
    assert (page.body, loopback.requests[0].headers["host"]) == (b"public", f"a.test:{loopback.server_port}")


@pytest.mark.parametrize("addresses", [["127.0.0.2"], ["127.0.0.1", "127.0.0.2"], ["::ffff:127.0.0.2"]])
def test_a_redirect_to_a_private_address_is_refused(loopback, addresses):
    with Loopback("127.0.0.2") as inner:
        loopback.pages["/"] = (302, "", {"Location": f"http://inner.test:{inner.server_port}/"})
        with pytest.raises(GroundwellError, match="not a public address"):
            fetch(f"http://a.test:{loopback.server_port}/", {"a.test": [["127.0.0.1"]], "inner.test": [addresses]})
        assert inner.requests == []


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ((302, "", {"Location": "/"}), "redirects too often"),
        ((302, "", {"Location": "file:///nothing"}), "Only http"),
        ((302, "", {"Location": "http://sub.BAD.test./"}), "domain is not allowed"),
        ((302, "", {"Location": "mailto:a@a.test"}), "no valid address|Only http"),
        ("x" * 20_000, "larger than 0.01 MB"),
        ((200, gzip.compress(b"x" * 10**6), {"Content-Encoding": "gzip"}), "larger than 0.01 MB"),
    ],
    ids=["loop", "scheme", "domain", "mail", "size", "packed size"],
)
def test_a_page_is_held_to_the_limits(loopback, reply, fault):
    loopback.pages["/"] = reply
    with pytest.raises(GroundwellError, match=fault):
        fetch(
            f"http://a.test:{loopback.server_port}/",
            {"a.test": [["127.0.0.1"]] * 9},
            page_mb=0.01,
            deny_domains=["bad.test"],
        )


def test_an_allowed_domain_covers_its_subdomains_and_nothing_else():
    client = GuardedClient(WebOptions(allow_domains=["good.test"]))
    hosts = ["good.test", "www.good.test", "notgood.test", "good.test.evil.test", "good.test@evil.test"]
    assert [client.allows(f"https://{host}/") for host in hosts] == [True, True, False, False, False]


def test_which_addresses_are_public():
    closed = "0.0.0.0 127.9.9.9 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 :: ::1"
    closed += " fe80::1 fd00::1 fec0::1 ff0e::1 ::10.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"
    assert [each for each in closed.split() if is_public(ip_address(each))] == []
    assert all(is_public(ip_address(each)) for each in ("93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"))
