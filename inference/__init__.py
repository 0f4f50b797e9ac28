"""Models: local encoders, the chat model and its prompts."""

import os

# Both libraries report usage to their makers, and read these switches only while they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
