"""Runs a stored turn again: from its record, from a bundle, or against today's model and index."""
