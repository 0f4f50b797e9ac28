"""Files, answers and histories of any size, made from real prose."""

import io
import random
import re
import textwrap
from collections.abc import Sequence

from sqlalchemy import Text, cast, func, insert, select

from evals.stock import Stock
from groundwell.storage.database import Database
from groundwell.storage.tables import turn_sources, turns

_SENTENCE = re.compile(r"(?<![^\s])[A-Z][a-z]*(?: [\w,'-]+){7,30}\.(?!\S)", re.ASCII)
_LINES_ON_A_PAGE = 45
_SENTENCES_IN_AN_ITEM = 20


def sentences_of(stock: Stock) -> list[str]:
    return list(dict.fromkeys(each for passage in stock.passages for each in _SENTENCE.findall(passage.text)))


def prose(sentences: Sequence[str], characters: int, seed: int = 0) -> list[str]:
    """Sentences in their order, from a random one on."""
    taken, at = list[str](), random.Random(seed).randrange(len(sentences))
    while characters >= len(following := sentences[(at + len(taken)) % len(sentences)]):
        taken.append(following)
        characters -= len(following) + 1
    return taken


def pdf(sentences: Sequence[str], pages: int) -> bytes:
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO())
    for page in range(pages):
        text = canvas.beginText(60, 780)
        text.setFont("Helvetica", 10, 15)
        text.textLines(textwrap.wrap(" ".join(prose(sentences, 100 * _LINES_ON_A_PAGE, page)), 100))
        canvas.drawText(text)
        canvas.drawString(290, 30, str(page + 1))
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def sheet(sentences: Sequence[str], rows: int) -> bytes:
    from xlsxwriter import Workbook

    chance = random.Random(0)
    with Workbook(file := io.BytesIO()) as book:
        orders, day = book.add_worksheet("Orders"), book.add_format({"num_format": "yyyy-mm-dd"})
        orders.write_row(0, 0, ["Order", "Item", "Quantity", "Price", "Ordered"])
        for row in range(1, rows + 1):
            item = " ".join(chance.choice(sentences).split()[1:4])
            orders.write_row(row, 0, [f"A-{row}", item, chance.randint(1, 99), chance.randint(100, 99_999) / 100])
            orders.write_number(row, 4, chance.randint(45_000, 46_000), day)
    return file.getvalue()


def audit_case(sentences: Sequence[str], evidence: int, answer: int) -> dict[str, object]:
    """Sizes are in characters. Each claim is a sentence of the evidence less one word, so none is a quotation."""
    chance, said = random.Random(0), prose(sentences, evidence)
    claims = []
    for words in map(str.split, chance.sample(said, len(said))):
        del words[chance.randrange(1, len(words) - 1)]
        claims.append(" ".join(words))
    items = [" ".join(said[at : at + _SENTENCES_IN_AN_ITEM]) for at in range(0, len(said), _SENTENCES_IN_AN_ITEM)]
    return {"answer": " ".join(prose(claims, answer)), "evidence": items}


def multiply_turns(database: Database, count: int) -> None:
    """Copies the stored turns, with their links to documents, until there are so many."""
    with database.write() as connection:
        while (held := connection.scalar(select(func.count()).select_from(turns)) or 0) < count:
            copy, first = turns.c.key + held, turns.c.key <= count - held
            row = dict(turns.c.items()) | {
                "key": copy,
                "id": cast(copy, Text),
                "asked_at": turns.c.asked_at - 60 * held,
            }
            connection.execute(insert(turns).from_select(list(row), select(*row.values()).where(first)))
            link = dict(turn_sources.c.items()) | {"turn": turn_sources.c.turn + held}
            links = select(*link.values()).where(turn_sources.c.turn <= count - held)
            connection.execute(insert(turn_sources).from_select(list(link), links))
