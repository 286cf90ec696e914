"""Undo what a chat model puts around a reply: Markdown, its own labels, and remarks."""

import re

from surefoot.policy.replies import MAX_REPLY_CHARS, does_not_know
from surefoot.policy.text import one_line, sentences
from surefoot.state.records import Move

_LINES = re.IGNORECASE | re.MULTILINE
_LABEL = r"(?:(?:final )?answer|search|plan|confidence(?: level| score)?|explanation)"
_SOURCES = r"(?:(?:provided|available|retrieved|given|search) ){0,2}" + (
    r"(?:notes?|results|sources?|context|documents?|evidence|passages?|information)"
)

_NUMBERED = re.compile(r"^\d[.)] ", re.MULTILINE)
_NUMBERED_LABEL = re.compile(rf"^\d[.)] (?=[*_]{{0,2}}{_LABEL}[*_]{{0,2}}:)", _LINES)
_DRESSED_LABEL = re.compile(rf"^(?:__?({_LABEL})(?:__?:|:__?)|\*\*({_LABEL})\*\*$)", _LINES)
_ANY_LABEL = re.compile(rf"^[ \t>#*-]{{0,8}}{_LABEL}\**:", _LINES)
_RUN_ON_LABEL = re.compile(r"(?<=[.!?]) (?=\*{0,2}(?:Answer|Final [Aa]nswer|Search)\*{0,2}:)")
_CONFIDENCE = re.compile(r"^([ \t>#*_-]{0,8}confidence\**:[* ]*)(.*)", _LINES)
_LONG_CONFIDENCE = re.compile(r"^([ \t>#*-]{0,8}confidence) (?:level|score)(?=\**:)", _LINES)
_HEDGE = re.compile(
    r"\A(?:~|≈|about|around|roughly|approximately|(?:very )?(?:high|medium|moderate|low))"
    r"[*_ (,–—]{0,6}(?=\.?\d)",
    re.IGNORECASE,
)
_QUERY_LIST = re.compile(r"^[#* ]{0,8}search\**:[* ]*((?:\n{1,2}(?:[-*•]|\d[.)]) .+)+)", _LINES)
_LIST_ITEM = re.compile(r"^[ \t]{0,8}(?:[-*•]|\d{1,2}[.)]) +(.+)", re.MULTILINE)
_PLAN_LABEL = re.compile(r"^[ \t>#*-]{0,8}plan\**:[* ]*(?=\S)(?!\*)", _LINES)

_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])([^*\n]{1,400})(?<=\S)\1(?![\w*])")
_WRAPPED = re.compile(r'`([^`]+)`|"([^"]+)"|“([^“”]+)”')
_FOOTNOTES = re.compile(r" (?:\[\d{1,2}\]){1,8}(?=\.?\Z)")
_DIVIDER = re.compile(r"(?:\n[-*_]{3,80}| \|)\Z")
_FRAMED = re.compile(
    rf"\A(?:(?:based on|according to|from) the {_SOURCES}, )?(?:the answer is:? (?=\S))?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"\n[*_(]{0,2}(?:(?:sources?|reason(?:ing)?|evidence)[*_]{0,2}:|let me know\b|"
    rf"(?:based on|according to) the {_SOURCES}\b|the notes\b)",
    re.IGNORECASE,
)
# Its verbs are in lower case only, since titles are answers: "I Can't Say Goodbye".
_GIVES_UP = re.compile(
    r"(?:(?:Unfortunately|Sorry|I(?:'m| am) (?:sorry|afraid)|I apologi[sz]e),? (?:but )?)?(?:"
    r"I(?: (?:do not|don't) (?:know|have)| (?:can(?:not|'t)|could(?: not|n't)|won't|"
    r"was(?:n't able| not able| unable) to) (?:answer|tell|say|find|determine|help|assist|provide)|"
    r"(?:'m| am) (?:unable|not able) to)\b|"
    r"[Tt]here(?: is|'s) (?:no|not enough) (?:information|mention)\b|"
    rf"[Tt]he {_SOURCES} (?:do|does)(?: not|n't) (?:say|state|mention|contain|specify|provide)|"
    r"(?:(?:It|This) c|[Cc])annot be (?:determined|answered)|"
    r"(?:Insufficient|Not enough) information)"
)
# A reflection is asked how it resolved its concern, and may say so under its answer.
_ACCOUNT = re.compile(r"\n.{0,40}?\b(?:resol(?:ve|ut)|concern\b|proposal\b)", re.IGNORECASE)
_REVISION_LABEL = re.compile(r"\A(?:resol\w+|(?:\w+ )?proposal): *(?:answer: *)?(?=\S)", re.I)
_GOES_ON = re.compile(r"\b(?:but|however|though|although)\b", re.IGNORECASE)

_ANSWER_LABEL = re.compile(r"^[ \t>#*-]{0,8}(?:final )?answer\**:", _LINES)
_FIELD = re.compile(r"(?<=\n)([ \t>#*-]{0,8}(plan|action)\**):(?=[* ]{0,4}(no|none)\b|)", _LINES)
_INERT_COLON = "\ue000"


def relabelled(text: str) -> str:
    """The reply with its labels in the form that was asked for."""
    if len(text) > MAX_REPLY_CHARS:
        return text
    if len(_NUMBERED.findall(text)) == len(_NUMBERED_LABEL.findall(text)):
        text = _NUMBERED_LABEL.sub("", text)
    text = _DRESSED_LABEL.sub(r"\1\2:", text)
    if not _CONFIDENCE.search(text):  # or else a "confidence level" is the answer's own
        text = _LONG_CONFIDENCE.sub(r"\1", text)
    text = _CONFIDENCE.sub(lambda found: found[1] + from_the_number(found[2]), text)
    first = _ANY_LABEL.search(text)
    if run_on := _RUN_ON_LABEL.search(text, 0, first.start() if first else len(text)):
        text = f"{text[: run_on.start()]}\n{text[run_on.end() :]}"
    return _QUERY_LIST.sub(lambda found: _LIST_ITEM.sub(r"Search: \1", found[1]), text)


def from_the_number(confidence: str) -> str:
    """A stated confidence without a word that leads up to it, as in "High (0.9)"."""
    return _HEDGE.sub("", confidence)


def only_the_plan(text: str) -> str:
    """A plan given as a list, without the sentences that lead up to it and follow it."""
    labels = (found for found in _ANY_LABEL.finditer(text) if "plan" not in found[0].lower())
    end = next((found.start() for found in labels), len(text))
    questions = _LIST_ITEM.findall(text, 0, end)
    if not questions or _PLAN_LABEL.search(text):  # then any list is a commentary on the plan
        return text
    return "\n".join(["Plan:", *questions, text[end:]]).strip()


def tidied(move: Move, *, short: bool) -> Move:
    """`short`: an answer is to be the fact alone. Prose keeps its Markdown."""
    if move["action"] != "answer":
        # Quotation marks stay, as a search engine may take them for a phrase.
        items = [unemphasised(item).replace("`", "").strip() for item in move["content"]]
        return move | {"content": list(filter(None, items)) or move["content"]}
    answer, explanation = without_divider(move["content"][0]), move["explanation"]
    if short and "```" not in answer:
        remark = _REMARK.search(answer)
        # After several lines, or a field, it is more likely a part of a list or a record.
        if remark and not re.search("\n|: ", answer[: remark.start()].rstrip()):
            explanation = explanation or one_line(unemphasised(answer[remark.start() :]))
            answer = answer[: remark.start()].rstrip()
        answer = bare(answer)
    return move | {"content": [answer or move["content"][0]], "explanation": explanation}


def without_account(move: Move) -> Move:
    """A revised answer, with the account of its revision moved to the explanation."""
    if move["action"] != "answer":
        return move
    text = _REVISION_LABEL.sub("", move["content"][0])
    end = found.start() if (found := _ACCOUNT.search(text)) else len(text)
    explanation = move["explanation"] or one_line(text[end:])
    return move | {"content": [bare(text[:end].rstrip())], "explanation": explanation}


def gives_up(text: str) -> bool:
    """Whether this is a refusal, or says that the answer was not found, and offers nothing."""
    text = _FRAMED.sub("", text.replace("’", "'"))
    if not (found := _GIVES_UP.match(text)) or _GOES_ON.search(text, found.end()):
        return False
    # What follows a remark on the sources may well be an answer.
    return "I" in found[0].replace("'", " ").split() or len(sentences(text)) == 1


def as_unknown(move: Move) -> Move:
    """A refusal as the answer "unknown". Its own words explain it."""
    if move["action"] != "answer":
        return move
    answer = move["content"][0]
    if gives_up(answer) or (does_not_know(answer) and len(answer.split()) > 2):
        return move | {
            "content": ["unknown"],
            "explanation": move["explanation"] or one_line(answer),
        }
    return move


def has_answer_label(text: str) -> bool:
    return bool(_ANSWER_LABEL.search(relabelled(text)))


def shielded(report: str) -> str:
    """Hide lines such as "Plan: Pro" or "Action: none" in a report, which would pass for moves."""
    answer = _ANSWER_LABEL.search(report)

    def shield(found: re.Match[str]) -> str:
        in_answer = answer and answer.start() < found.start()
        is_field = in_answer or found[2].lower() == "plan" or found[3] is not None
        return found[1] + _INERT_COLON if is_field else found[0]

    return _FIELD.sub(shield, report)


def unshielded(move: Move) -> Move:
    return move | {
        "content": [item.replace(_INERT_COLON, ":") for item in move["content"]],
        "explanation": move["explanation"].replace(_INERT_COLON, ":"),
    }


def unemphasised(text: str) -> str:
    return _EMPHASIS.sub(r"\2", text)


def without_divider(text: str) -> str:
    """Without the rule or the bar that set it off from the confidence."""
    is_table = "\n" in text and text.endswith("|")
    return text if is_table else _DIVIDER.sub("", text).rstrip()


def bare(answer: str) -> str:
    answer = _FOOTNOTES.sub("", unemphasised(answer))
    if (unframed := _FRAMED.sub("", answer)) != answer and len(unframed.split()) <= 3:
        unframed = unframed.removesuffix(".") if unframed.count(".") == 1 else unframed
    wrapped = _WRAPPED.fullmatch(unframed)
    return next(filter(None, wrapped.groups())).strip() if wrapped else unframed
