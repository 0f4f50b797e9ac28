"""Runs regression cases, and keeps and shows how releases have fared."""
