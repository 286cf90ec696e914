"""Replies as a strong model writes them, and what the result must then be."""

import pytest

from surefoot import build_agent
from surefoot.testing import ScriptedModel
from tests.world import MARKED, kind_of, says


def run(question, text, script, **settings):
    script = [says(f"Answer: {script}", 0.97)] if isinstance(script, str) else script
    agent = build_agent(ScriptedModel(script), lambda query: [text], prompts=MARKED, **settings)
    return agent.invoke({"question": question})


STEPS = "- Open Reports.\n- Search: find the report.\n- Click Export."


@pytest.mark.parametrize(
    ("question", "text", "answer"),
    [
        (
            "Who is Acme's largest customer?",
            "Acme's largest customer is Ford. Henry Ford signed.",
            "Ford",
        ),
        (
            "How do I export a report?",
            "Open Reports, search to find the report, click Export.",
            STEPS,
        ),
        (
            "Can I take Orlex?",
            "You can take Orlex if a doctor approves.",
            "Yes, but only if a doctor approves.",
        ),
        ("Where is Acme based?", "Acme is based in the US.", "US"),
        ("What sign do Acme prices use?", "Acme prices use the € sign.", "€"),
        ("How many staff has Acme?", "Acme has 1,200 staff.", "1200"),
        ("In Acme, is SSO supported?", "SSO is supported in Acme.", "yes"),
        ("Acme est-il gratuit ?", "Acme est gratuit.", "Oui"),
        ("Is Acme written in Go or Rust?", "Acme is written in Go.", "Go"),
        ("When should I rotate keys?", "Rotate keys after a breach.", "After a breach"),
        ("Can you list Acme's tiers?", "Acme's tiers are Basic and Pro.", "Basic and Pro"),
        (
            "What is the band's first album?",
            "The band's first album is Unknown Shores.",
            "Unknown Shores",
        ),
    ],
)
def test_a_right_answer_is_kept_whole_and_trusted(question, text, answer):
    result = run(question, text, answer)
    assert result["answer"] == answer
    assert result["confidence"] > 0.8
    assert result["citations"]


@pytest.mark.parametrize(
    ("question", "text", "answer"),
    [
        ("When was Voss born?", "Voss was born on 3 May 1951.", "3 May 1987"),
        ("What does Pro cost?", "Pro costs $12 per user per month.", "$99 per user per month"),
        ("What is Acme written in?", "Acme is written in C#.", "C++"),
        ("Does Acme support SAML?", "Acme does support LDAP.", "Yes"),
        ("Is Acme Pro free?", "Acme Pro is not free.", "Yes"),
    ],
)
def test_an_answer_at_odds_with_its_source_is_not_trusted(question, text, answer):
    result = run(question, text, answer)
    assert result["confidence"] <= 0.3
    assert result["citations"] == []


@pytest.mark.parametrize(
    "answer",
    ["Unknown — the notes do not say.", "Not specified", "I'm sorry, but I can't help with that."],
)
def test_not_knowing_is_no_answer(answer):
    result = run("Who runs Acme?", "The colour of Acme is not specified.", answer)
    assert (result["answer"], result["stop_reason"]) == (None, "abstained")


@pytest.mark.parametrize(
    "reply",
    ["## Answer\nTartu\n\n## Confidence\n0.9", says("Plan: check the notes\nAnswer: Tartu")],
)
def test_headings_and_preambles_are_not_the_answer(reply):
    assert run("Where was Voss born?", "Voss was born in Tartu.", [reply])["answer"] == "Tartu"


@pytest.mark.parametrize(("last_word", "answer"), [("Bob Ray", "Bob Ray"), ("unknown", None)])
def test_a_draft_that_the_model_retracts_is_not_returned(last_word, answer):
    script = [
        says("Answer: Ann Lee", 0.8, "A recent source is missing."),
        says("Search: Acme chief now"),
        says(f"Answer: {last_word}", 0.78),
    ]
    text = "Ann Lee runs Acme. Now Bob Ray runs Acme."
    assert run("Who runs Acme?", text, script, reflection=False)["answer"] == answer


@pytest.mark.parametrize(
    ("question", "text", "wordings"),
    [
        (
            "Where was Voss born?",
            "Voss was born in Tartu, Estonia.",
            ["Tartu", "Tartu, Estonia", "In Tartu"],
        ),
        (
            "Why is the sky blue?",
            "The sky is blue because air molecules scatter short waves of sunlight "
            "more than long red waves.",
            [
                "It is blue because molecules of the air scatter the short waves the most.",
                "Sunlight has short and long waves, and the red do not scatter as much.",
                "In the air there is more scatter for blue than for the red in sunlight.",
            ],
        ),
    ],
)
def test_paraphrases_are_not_disagreement(question, text, wordings):
    script = [says(f"Answer: {wording}", 0.8) for wording in (wordings[0], *wordings)]
    result = run(question, text, script)
    assert result["steps"][-1]["reflections"]
    assert result["confidence"] >= 0.75


def test_a_follow_up_with_no_content_words_is_searched_as_rewritten():
    def script(request):
        return "When was Voss born?" if kind_of(request) == "rewrite" else says("Answer: 1951")

    agent = build_agent(ScriptedModel(script), lambda query: ["Voss: born 1951."], prompts=MARKED)
    turns = [("user", "Where was Voss born?"), ("ai", "Tartu"), ("user", "and when?")]
    assert agent.invoke({"messages": turns})["steps"][0]["searched"] == ["When was Voss born?"]


BORN = ("Where was Voss born?", "Voss was born in Tartu.")


@pytest.mark.parametrize(
    "reply",
    [
        *(
            says(f"Answer: {answer}")
            for answer in ("*Tartu*", "`Tartu`", '"Tartu"', "Tartu [1]", "Tartu\n\n---")
        ),
        says("Answer: Tartu\n\nThe notes say so, on her biography page."),
        says("Answer: Tartu\nSource: the second note"),
        says("Based on the notes, the answer is **Tartu**."),
        says("The notes settle it. Answer: Tartu"),
        says("__Answer__: Tartu"),
        "Answer: Tartu\nConfidence: High (0.95)",
        "Answer: Tartu\nConfidence: ~0.95",
        "Answer: Tartu\nConfidence level: 95%",
        "Answer: Tartu\nConfidence score: 0.95\nReasoning: the notes state it",
        "1. Answer: Tartu\n2. Confidence: 0.95\n3. Explanation: Stated.",
        "Answer: Tartu | Confidence: 0.95 | Explanation: Stated.",
        "**Answer**\nTartu\n\n**Confidence**\n0.95",
    ],
)
def test_what_surrounds_a_short_answer_is_not_part_of_it(reply):
    result = run(*BORN, [reply])
    assert (result["answer"], result["confidence"]) == ("Tartu", 0.95)
    assert result["citations"] == result["steps"][-1]["citations"] != []


@pytest.mark.parametrize(
    "answer",
    [
        "2**3 + 4**5",
        "*.py and *.txt",
        "items[1]",
        "<div>",
        "I Can't Say Goodbye",
        "Status: late\nReason: fog",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "Margin: 3%\nConfidence level: 95%",
        "The sources do not state it. They put her school in Tartu.",
        "I can't say for sure, but it is Tartu.",
    ],
)
def test_what_only_looks_like_that_is_kept(answer):
    assert run("What does it say?", "It says little.", answer)["answer"] == answer


@pytest.mark.parametrize(
    "reply",
    [
        "I wasn't able to find where Voss was born.",
        "There is no information about where Voss was born.",
        "I’m unable to help with that request. Please ask something else.",
        "I apologize, but I cannot provide personal information about Voss.",
        "Unfortunately, I don't know.",
        "The search results do not mention where Voss was born.",
    ],
)
def test_a_refusal_is_no_answer_and_is_passed_on(reply):
    result = run(*BORN, [reply])
    assert (result["answer"], result["stop_reason"]) == (None, "abstained")
    assert reply in result["concerns"]


@pytest.mark.parametrize(
    "reply",
    [
        "Search: `Voss town`\nSearch: **Voss home** address",
        "I need more. Search: Voss town | Voss home address",
        "**Search:**\n- Voss town\n- Voss home address",
        "1. Search: Voss town\n2. Search: Voss home address",
    ],
)
def test_every_query_is_searched_as_plain_words(reply):
    result = run(*BORN, [says(reply), says("Answer: Tartu")])
    assert result["steps"][1]["searched"] == ["Voss town", "Voss home address"]


@pytest.mark.parametrize(
    "rewritten",
    [
        "Question: When was Voss born?",
        "**When was Voss born?**",
        'Here it is:\n\n"When was Voss born?"',
        "When was Voss born?\n\n(I put in her name.)",
    ],
)
def test_a_rewritten_follow_up_is_the_question_alone(rewritten):
    agent = build_agent(ScriptedModel([rewritten, says("1951")]), lambda query: ["Voss: 1951."])
    turns = [("user", "Where was Voss born?"), ("ai", "Tartu"), ("user", "and when?")]
    assert agent.invoke({"messages": turns})["steps"][0]["searched"] == ["When was Voss born?"]


@pytest.mark.parametrize(
    "report", ["Ada's account:\nPlan: Pro\nSeats: 12", "Ada is on Pro.\n\n**Action:** none needed."]
)
@pytest.mark.parametrize("label", ["", "Answer: "])
def test_a_field_in_a_report_is_not_a_move(label, report):
    def account() -> str:
        """Ada's account."""
        return "Ada, plan Pro, 12 seats"

    model = ScriptedModel([says("Let me look.\nAction: account()"), says(label + report)])
    result = build_agent(model, tools=[account]).invoke({"question": "What does Ada have?"})
    assert (result["answer"], result["spent"]["tool_calls"]) == (report, 1)
