import random

import pytest

from surefoot.policy.text import mentions, names, sentences, shorten, terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Oake met J. M. Voss. They left.", ["Dr. Oake met J. M. Voss.", "They left."]),
        ("It cost 3.50 a day. Why? Nobody knew.", ["It cost 3.50 a day.", "Why?", "Nobody knew."]),
        ("Who Goes There? is a play.", ["Who Goes There? is a play."]),
        (
            "배는 1931년에 진수되었다. 선장은 이사다.",
            ["배는 1931년에 진수되었다.", "선장은 이사다."],
        ),
        ("船很大。船长是伊莎。", ["船很大。", "船长是伊莎。"]),
        ("Ports\n- Orla\n- Lenn", ["Ports", "- Orla", "- Lenn"]),
    ],
)
def test_sentences(text, expected):
    assert list(sentences(text)) == expected


def test_sentences_are_verbatim_and_lose_no_word():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(
            rng.choices(["Ab", "c", ". ", "? ", "\n", "\n\n", " ", "가", "。", '"'], k=30)
        )
        found = sentences(text)
        assert all(sentence in text for sentence in found)
        assert [c for c in "".join(found) if c.isalpha()] == [c for c in text if c.isalpha()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Bank of Orla hired J. M. Voss of the north.", ["Bank of Orla", "J. M. Voss"]),
        ("Its captain is Ilsa\nVarrow.", ["Ilsa\nVarrow"]),
        ("She met Émile Øster, Lenn's mayor.", ["Émile Øster", "Lenn"]),
        ("선장은 이사다", []),
    ],
)
def test_names(text, expected):
    assert list(names(text)) == expected


def test_words_of_one_family_match():
    assert terms("director") == terms("directed")
    assert terms("birthplace") == terms("born")
    assert terms("선장") <= terms("선장은")


def test_a_mention_is_whole_words_in_any_case_or_accent():
    assert mentions("born in SÃO PAULO, Brazil", "Sao Paulo")
    assert not mentions("born in 19310", "1931")
    assert not mentions("anything", "?")


def test_shorten_ends_between_words():
    assert shorten("one two three", 8) == "one two"
    assert shorten("가나다라마", 3) == "가나다"
