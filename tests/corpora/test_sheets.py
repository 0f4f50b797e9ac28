import datetime

import pytest

from tests.corpora.samples import read, text_of, workbook

TABLE = "| City | Price |\n| --- | --- |\n| Köln | 1,5 |\n| Lyon | 2,5 |"


@pytest.mark.parametrize(
    "data",
    [
        'City,Price\nKöln,"1,5"\nLyon,"2,5"\n',
        "City;Price\nKöln;1,5\nLyon;2,5",
        "sep=;\r\nCity;Price\r\nKöln;1,5\r\nLyon;2,5\r\n".encode("utf-8-sig"),
        "City\tPrice\nKöln\t1,5\nLyon\t2,5\n".encode("utf-16"),
        "\n;;\nCity;Price;\n;;\nKöln;1,5;\n\nLyon;2,5;\n;;\n".encode("cp1252"),
    ],
    ids=range(5),
)
def test_delimited_files_read_the_same_however_they_were_saved(data):
    assert text_of("PRICES.CSV", data) == TABLE


def test_a_title_above_the_header_is_no_header():
    text = text_of("a.csv", "Prices, net, 2026\nCity;Price\nKöln;1,5\nLyon;2,5\n\nPrices exclude tax.\n")
    assert text.splitlines()[2] == "| City (Prices, net, 2026) | Price |"
    assert text.endswith("| Lyon | 2,5 |\n\nPrices exclude tax.")


def test_an_unclosed_quote_is_named_rather_than_swallowing_the_rows():
    assert "line 2: a quotation mark" in read("a.csv", 'a,b\n1,"x\n2,y\n3,z\n').problems[0]


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (
            "Id,Name,Qty,Price\n1,Bo,2,3\n,Ann,none,open\n2,Cy,4,5\n",
            "| 1 | Bo | 2 | 3 |\n|  | Ann | none | open |\n| 2 |",
        ),
        ("Id,Name,Salary\n,Ann,TBD\n1,Bo,5\n", "| Id | Name | Salary |"),
        ("Product,10,20,50\nNails,3,2,1\n", "| Product | 10 | 20 | 50 |\n| --- |"),
        ('Item\tPrice\nA\t0\nC\t0\n"big\t1\nB\t2\n5" pipe\t3\n', "| B | 2 |"),
        (("Name;City;Fee\n" + "José García;Madrid;12,00 €\nMüller;Köln;3,00 €\n" * 9).encode("cp1252"), "José García"),
    ],
    ids=range(5),
)
def test_odd_rows_stay_under_their_header(data, line):
    assert line in text_of("a.csv", data)


@pytest.mark.parametrize("data", [b"", b"Access denied"])
def test_a_failed_download_is_no_workbook(data):
    assert read("a.xlsx", data).documents == read("a.xls", data).documents == []


def test_stacked_tables_keep_their_own_header_period_and_unit():
    rows = [
        ["Sales report"],
        [],
        ["Q1 2026, EUR thousands"],
        ["Region", "Online", None, "Shops", None],
        [None, "Units", "Value", "Units", "Value"],
        ["North", 1, 2, 3, 4],
        [],
        ["South", 5, 6, 7, 8],
        [],
        ["Headcount at year end"],
        ["Team", 2025, 2026],
        ["Support", 12, 14],
    ]
    lines = [line for line in text_of("a.xlsx", workbook({"Figures": rows})).splitlines() if line and "---" not in line]
    assert lines == [
        "## Figures",
        "### Sales report",
        "#### Q1 2026, EUR thousands",
        "| Region (Q1 2026, EUR thousands) | Online Units | Online Value | Shops Units | Shops Value |",
        "| North | 1 | 2 | 3 | 4 |",
        "| South | 5 | 6 | 7 | 8 |",
        "#### Headcount at year end",
        "| Team (Headcount at year end) | 2025 | 2026 |",
        "| Support | 12 | 14 |",
    ]


def test_cells_read_as_they_are_shown():
    day = datetime.date(2026, 3, 4)
    book = workbook(
        {"A": [["Rate", "Day", "Sum"], [0.15, day, 12553]]}, {0.15: "0%", day: "dd/mm/yyyy", 12553: "#,##0"}
    )
    assert text_of("a.xlsx", book).endswith("| 15% | 2026-03-04 | 12553 |")


def test_a_large_workbook_is_read_by_its_values(monkeypatch):
    monkeypatch.setattr("corpora.readers.office._LARGE_WORKBOOK", 100)
    text = text_of("a.xlsx", workbook({"A": [["City", "Staff", "Rate"], ["Lyon", 80, 0.15]]}, {0.15: "0%"}))
    assert text == "## A\n\n| City | Staff | Rate |\n| --- | --- | --- |\n| Lyon | 80 | 0.15 |"


def test_a_web_page_saved_as_xls_is_read():
    assert "| Lyon | 2 |" in text_of(
        "a.xls", "<table><tr><th>City</th><th>N</th></tr><tr><td>Lyon</td><td>2</td></tr></table>"
    )


def test_a_row_of_a_later_table_is_answered_under_its_own_header(site):
    rows = [[f"Town {number}", number] for number in range(150)]
    sheet = [
        ["Sales 2025, USD"],
        ["Town", "Sales"],
        *rows,
        [],
        ["Sales 2026, EUR"],
        ["Town", "Sales"],
        *rows,
        ["Porto", 77],
    ]
    site.index({"sales.xlsx": workbook({"Sales": sheet})})
    (hit,) = site.search("Porto", mode="bm25")
    assert hit.text.startswith("| Town (Sales 2026, EUR) | Sales |")
    assert (hit.headings[0], hit.rows.last, hit.rows.total) == ("Sales", 151, 151)
    assert site.ask("What were the sales in Porto in 2026?").answer.startswith("| Town (Sales 2026, EUR) | Sales |")
    assert site.ask("What were the sales in Porto in 2025?").answer is None
