"""Indexing in the background: uploads of many files, in steps that any process may do."""
