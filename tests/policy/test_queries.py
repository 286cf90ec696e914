import pytest

from surefoot.policy.queries import MAX_QUERY_CHARS, fit_query, new_queries


def test_a_short_query_only_loses_its_line_breaks():
    assert fit_query(" Mara\n Voss ") == "Mara Voss"


def test_a_long_query_keeps_its_question():
    assert fit_query("Some background. " * 100 + "Who wrote it?").startswith("Who wrote it? Some")


@pytest.mark.parametrize("query", ["word " * 500, "x" * 401, "?" * 999, "Python " + "很长" * 500])
def test_a_long_query_fills_most_of_the_limit(query):
    assert MAX_QUERY_CHARS / 2 < len(fit_query(query)) <= MAX_QUERY_CHARS


def test_repeats_are_dropped_whatever_their_case_and_spacing():
    assert new_queries(["mara  VOSS", "Tartu", "tartu ", "Riga"], ["Mara Voss"]) == [
        "Tartu",
        "Riga",
    ]


def test_a_query_that_was_sent_shortened_is_still_a_repeat():
    query = "word " * 500
    assert new_queries([query], [fit_query(query)]) == []
