from itertools import pairwise

from surefoot.policy.excerpts import excerpts
from surefoot.policy.question import analyse

QUESTION = analyse("Where was Ilsa Varrow born?")
FACT = "Ilsa Varrow was born in Quillhaven."


def passage(title, text):
    return {"source": title, "title": title, "text": text}


def test_a_long_run_keeps_its_limit_its_best_sentence_and_mostly_its_prefix():
    crates = [passage(f"Crate {n}", f"Crate {n} is in bay {n}. It is dry.") for n in range(120)]
    evidence = [passage("Ilsa Varrow", FACT), *crates]
    prompts = [excerpts(QUESTION, evidence[:count], 1200) for count in range(60, 121)]
    for shown in prompts:
        assert FACT in [each["text"] for each in shown]
        assert sum(len(each["text"].replace(". ", ".")) for each in shown) <= 1200
    only_grew = sum(later[:-1] == earlier for earlier, later in pairwise(prompts))
    assert only_grew >= 50
