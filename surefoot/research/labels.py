"""The report's fixed wording, in the languages that a question's script gives away."""

import re
from typing import NamedTuple


class Labels(NamedTuple):
    answer: str
    guess: str
    confidence: str
    nothing: str
    disagreements: str
    open_questions: str
    sources: str
    spend: str
    spent: str
    unmatched: str


ENGLISH = Labels(
    "Answer",
    "Unconfirmed answer",
    "Confidence",
    "No supporting evidence was found.",
    "Where sources disagree",
    "Not established",
    "Sources",
    "Spend",
    "Tool calls: {tool_calls}. Output tokens: {output_tokens}. Input tokens: {input_tokens}.",
    "The wording could not be matched to the quotes it cites. Check it against them.",
)
KOREAN = Labels(
    "답",
    "확인되지 않은 답",
    "신뢰도",
    "뒷받침하는 근거를 찾지 못했습니다.",
    "출처 간 불일치",
    "확인하지 못한 사항",
    "출처",
    "사용량",
    "도구 호출: {tool_calls}. 출력 토큰: {output_tokens}. 입력 토큰: {input_tokens}.",
    "문장을 인용문과 대조하지 못했습니다. 인용문을 직접 확인하세요.",
)
JAPANESE = Labels(
    "回答",
    "未確認の回答",
    "確信度",
    "裏付けとなる根拠は見つかりませんでした。",
    "情報源の不一致",
    "確認できなかった点",
    "出典",
    "使用量",
    "ツール呼び出し：{tool_calls}。出力トークン：{output_tokens}。入力トークン：{input_tokens}。",
    "この文は引用文と照合できませんでした。引用文を確認してください。",
)
CHINESE = Labels(
    "答案",
    "未经证实的答案",
    "置信度",
    "未找到支持性证据。",
    "来源之间的分歧",
    "未能确认的问题",
    "来源",
    "用量",
    "工具调用：{tool_calls}。输出词元：{output_tokens}。输入词元：{input_tokens}。",
    "该句的措辞未能与所引原文匹配，请对照原文核实。",
)
# Japanese also uses Han characters, so it is tried before Chinese.
_SCRIPTS = (
    ("[\uac00-\ud7af]", KOREAN),
    ("[\u3040-\u30ff]", JAPANESE),
    ("[\u3400-\u9fff]", CHINESE),
)


def labels_for(question: str) -> Labels:
    """A foreign name in an English question does not change its language."""
    latin_words = len(re.findall("[A-Za-z]+", question))
    written_in = (
        labels for script, labels in _SCRIPTS if len(re.findall(script, question)) > latin_words
    )
    return next(written_in, ENGLISH)
