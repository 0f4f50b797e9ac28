"""Grounding reports over many answers, from the rows that they are handed."""
