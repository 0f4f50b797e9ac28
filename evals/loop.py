"""The one event loop of a measurement. An LLM's client keeps its connections, which no other loop can use."""

import asyncio

run = asyncio.Runner().run
