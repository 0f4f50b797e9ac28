"""Conversations: what is kept of them, and what a turn makes of that."""
