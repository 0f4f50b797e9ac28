"""The LLM that writes drafts, and what is known of its habit of reasoning aloud."""

from collections.abc import AsyncGenerator, Sequence

from inference.chat import ChatModel, Message, Reply, has_reasoning, reasoning_has_ended, without_reasoning


class Drafter:
    """Some models reason before they answer and mark only where that ends, so their first words cannot be trusted.

    `reasons_inline` is None until the settings or a whole draft have shown which kind this is.
    """

    def __init__(self, llm: ChatModel, reasons_inline: bool | None) -> None:
        self._llm = llm
        self._told = self._reasons_inline = reasons_inline

    async def draft(self, messages: Sequence[Message]) -> Reply:
        return self.finished(await self._llm.reply(messages))

    def stream(self, messages: Sequence[Message]) -> AsyncGenerator[Reply]:
        return self._llm.stream(messages)

    def so_far(self, text: str) -> str:
        """What of an unfinished reply is surely not reasoning."""
        if self._told is None and has_reasoning(text):
            self._reasons_inline = True
        sure = self._reasons_inline is False or reasoning_has_ended(text)
        return without_reasoning(Reply(text)).text if sure else ""

    def finished(self, reply: Reply) -> Reply:
        """Without its reasoning. One that was cut off may be nothing else."""
        if reply.cut_off:
            return Reply(self.so_far(reply.text), cut_off=True)
        if self._told is None:
            self._reasons_inline = bool(self._reasons_inline) or has_reasoning(reply.text)
        return without_reasoning(reply)
