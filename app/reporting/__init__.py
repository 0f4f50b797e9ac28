"""Gathers the rows of grounding reports: from a file of answers, or from stored turns."""
