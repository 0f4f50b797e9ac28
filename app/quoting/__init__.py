"""Answers without an LLM: the sentences of the evidence that best answer the question."""
