"""Measurements of a real server, in a process of its own."""
