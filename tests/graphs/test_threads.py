import threading

from surefoot import build_researcher
from tests.research.scripts import model


def test_the_most_sub_questions_all_run_at_once_under_invoke():
    together = threading.Barrier(8)

    def search(query):
        together.wait(10)
        return "Ilsa Varrow was born in Quillhaven."

    brief = " ".join(f"Where was sailor number {number} born?" for number in range(8))
    options = {"split_questions": True, "max_sections": 8, "max_rounds": 1}
    result = build_researcher(model(), search, **options).invoke({"question": brief})
    assert [c["outcome"] for c in result["ledger"] if c["kind"] == "tool"] == ["ok"] * 8
