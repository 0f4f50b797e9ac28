"""What Groundwell says in its own words."""

import re

from groundwell.text.terms import has_cjk

_MESSAGES = {
    "abstained": ("The documents do not answer this question.", "现有文档中没有找到这个问题的答案。"),
    "unanswered": ("None of the sources at hand answers this question.", "现有来源中没有找到这个问题的答案。"),
    "rejected": (
        "No answer passed the check against the evidence, so none is given.",
        "生成的回答未通过证据核查，因此不予提供。",
    ),
    "acknowledged": ("Ask me anything about your documents.", "您可以询问任何与文档有关的问题。"),
    "needs_approval": ("{tool} needs a person's approval before it runs.", "{tool} 需经人工批准后才能执行。"),
    "decided": ("The decision is recorded. The reply is for the person who asked.", "决定已记录，回复仅提供给提问者。"),
    "decide_at": ("Its approval id is {id}.", "审批编号为 {id}。"),
    "sources": ("Sources", "来源"),
    "choose": ("Which do you mean: {choices}?", "请问您指的是哪一项：{choices}？"),
    "incomplete": ("To answer this I need to know: {wanted}.", "要回答这个问题，请提供：{wanted}。"),
    "required": ("This cannot be answered without {tool}. {reason}", "没有 {tool} 的结果，无法回答这个问题。{reason}"),
    "barred": ("It cannot be used for this question.", "该来源不能用于这个问题。"),
    "uncalled": ("It was not called.", "它没有被调用。"),
    "failed": ("A source or tool failed ({tool}). {reason}", "来源或工具出错（{tool}）。{reason}"),
    "done": ("{tool} has been run.", "已执行 {tool}。"),
    "declined": ("{tool} was not approved, and has not been run.", "{tool} 未获批准，没有执行。"),
    "memory_write": ("I will remember that.", "我记住了。"),
    "memory_forget": ("That is forgotten.", "已忘记。"),
}
_SMALL_TALK = re.compile(
    r"(?:(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)|thanks|thank you|bye|goodbye"
    r"|[你您]好|谢谢|再见)\W*",
    re.IGNORECASE,
)


def is_small_talk(question: str) -> bool:
    return _SMALL_TALK.fullmatch(question) is not None


class Wording:
    """In Chinese or English, by the locale or else the question."""

    def __init__(self, question: str, locale: str | None) -> None:
        self._chinese = locale.lower().startswith("zh") if locale else has_cjk(question)

    def __call__(self, name: str, /, **values: object) -> str:
        return _MESSAGES[name][self._chinese].format_map(values)
