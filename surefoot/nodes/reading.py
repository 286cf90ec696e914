"""From a reply to a move."""

from dataclasses import replace

from surefoot.model.reply import Reply
from surefoot.nodes.toolbox import Toolbox
from surefoot.policy import markup
from surefoot.policy.replies import parse_move
from surefoot.policy.text import one_line
from surefoot.state.records import Action, Move


def read_move(reply: Reply, expected: Action, *, short: bool = False) -> Move | None:
    """Unlabelled text counts as the `expected` action. `short`: an answer is the fact alone."""
    if expected != "answer" and markup.gives_up(reply.text):
        return None
    text = markup.relabelled(reply.text)
    text = markup.only_the_plan(text) if expected == "decompose" else text
    move = parse_move(text, expected=expected, cut=reply.cut)
    return move and markup.as_unknown(markup.tidied(move, short=short))


def read_call_or_report(reply: Reply, toolbox: Toolbox) -> Move | None:
    """For an agent with tools. A report of what could not be done is still a report."""
    reply = replace(reply, text=markup.shielded(markup.relabelled(reply.text)))
    move = toolbox.read(reply)
    # Words beside a call that was cut off are not the answer.
    if move is None and not (reply.message.tool_calls or reply.message.invalid_tool_calls):
        move = parse_move(reply.text, cut=reply.cut)
        # A call under the label "Answer" may be a slip or a report, so it is neither run nor given.
        if move and toolbox.is_call(move["content"][0]):
            return None
        if move:
            move = markup.tidied(move, short=False)
    return move and markup.unshielded(move)


def read_question(reply: Reply) -> str:
    """A rewritten question, without any sentence that introduces or explains it."""
    lines = (markup.unemphasised(line).strip(' >"“”`') for line in reply.text.splitlines())
    asking = [line for line in lines if line.endswith(("?", "？"))]
    if len(asking) != 1:
        return one_line(reply.text)
    label, colon, question = asking[0].partition(": ")
    return question.lstrip('"“') if colon and label.lower().endswith("question") else asking[0]
