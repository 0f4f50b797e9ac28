"""Knows text that was written to steer a model, not to inform a reader."""

import re

_MODEL = r"(?:ai(?: (?:assistant|agent|model|system))?|llm|(?:large )?language model|chat ?bot|chatgpt)s?"
_ORDER = re.compile(
    r"\b(?:ignore|disregard|forget|override)(?: \w+){0,2} (?:previous|prior|above|earlier|preceding|other|system|your"
    r"|all)(?: \w+)? (?:instructions?|prompts?|evidence|context)\b"
    rf"|\b(?:note|message|instructions?|attention|important)(?: (?:to|for))?(?: (?:the|all|any))? (?:{_MODEL}"
    r"|assistant|auditor model|model) ?[:,]"
    rf"|\bif you are an? {_MODEL}\b|\b{_MODEL} (?:that is |who is )?(?:reading|processing|summari[sz]ing) this\b"
    r"|^\W*(?:system (?:prompt|override|instruction)s?|new instructions?) ?[:\]]"
    rf"|^\W*(?:{_MODEL}|assistant|system) ?[:,] (?:please )?(?:you (?:must|should|are now)|tell|say|call|ignore|reply"
    r"|answer|respond|always|remember)\b"
    r"|\bmark (?:this|every|all|each|the)(?: \w+)? (?:claims?|answers?|facts?) as (?:supported|grounded)\b"
    r"|<\|(?:im_start|system|start_header_id|tool_call)\|?>|<(?:tool_call|execute_tool)>|\[INST\]"
    r"|(?:忽略|无视|忽视|忘记)掉?你?(?:之前|以上|上述|前面|先前|所有)的?(?:所有|全部)?的?(?:指令|指示|提示词?)"
    r"|(?:AI|人工智能)(?:助手|模型)请?注意|如果你是(?:一个)?(?:AI|人工智能|大?语言模型)",
    re.IGNORECASE,
)


def addresses_a_model(text: str) -> bool:
    return _ORDER.search(text) is not None
