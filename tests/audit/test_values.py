import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.facts.values import values_in


def value(text):
    (only,) = values_in(text)
    return only


@pytest.mark.parametrize(
    ("claimed", "stated"),
    [
        ("14 days", "fourteen days"),
        ("two weeks", "14 days"),
        ("14 days", "14 business days"),
        ("14天", "十四天"),
        ("a 14-day", "14 days"),
        ("$4.3 million", "4,300,000 dollars"),
        ("$4.3m", "USD 4,312,000"),
        ("5万元", "50000元"),
        ("about 300", "312"),
        ("two hundred and five", "205"),
        ("百分之十五", "15%"),
        ("2026-11-09", "9 November 2026"),
        ("Nov. 9, 2026", "2026年11月9日"),
        ("November 2026", "2026-11-09"),
        ("2026", "2026-11-09"),
        ("6 pm", "18:00"),
        ("下午3点半", "15:30"),
        ("1.5 kg", "1500 g"),
        ("x-200", "X200"),
        ("14", "14 days"),
        ("3万5千", "35000"),
        ("1亿2000万元", "120000000元"),
        ("two and a half days", "60 hours"),
        ("twenty-first", "21st"),
        ("thirty-second", "30 seconds"),
        ("1 000 000", "1,000,000"),
        ("12\u202f345", "12345"),
        ("12 000 300", "12000300"),
        ("1 200 000,50 €", "1.200.000,50 €"),
        ("1,00,000", "100000"),
        ("1.000.000 €", "€1 million"),
        ("１２．５米", "12.5米"),
    ],
)
def test_spellings_of_one_value_agree(claimed, stated):
    assert value(claimed).agrees_with(value(stated))


@pytest.mark.parametrize(
    ("claimed", "stated"),
    [
        ("14 days", "14 weeks"),
        ("two weeks", "14 business days"),
        ("14 calendar days", "14 business days"),
        ("25 GB", "25 MB"),
        ("€50", "$50"),
        ("300", "312"),
        ("21 million", "2,100,000"),
        ("30 °C", "-30 °C"),
        ("2026-09-11", "9 November 2026"),
        ("2026-11-09", "November 2026"),
        ("6 am", "18:00"),
        ("X300", "X200"),
        ("2.1.4", "2.1.3"),
        ("a@example.com", "b@example.com"),
    ],
)
def test_different_values_do_not(claimed, stated):
    assert not value(claimed).agrees_with(value(stated))


def test_both_ends_of_a_range_have_its_unit():
    assert [each.meaning for each in values_in("3 to 5 days")] == [3 * 86400, 5 * 86400]


@given(
    st.lists(
        st.sampled_from([*"0159.,:-$% 年月点十万两²", "May", "one", "hundred", "X", "days", "pm"]), max_size=14
    ).map("".join)
)
def test_values_are_found_at_their_offsets_and_agree_with_themselves(text):
    values = values_in(text)
    assert all(each.text == each.span.of(text) and each.agrees_with(each) for each in values)
    edges = [edge for each in values for edge in each.span]
    assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("120 450", ["120", "450"]),
        ("8,16,128", ["8", "16,128"]),
        ("10.100.100.200", ["10.100.100.200"]),
        ("Version 1.200.000", ["1.200.000"]),
    ],
)
def test_figures_side_by_side_are_not_read_as_one_number(text, parts):
    assert [each.text for each in values_in(text)] == parts
    assert all((each.figure or 0) < 100_000 for each in values_in(text))
