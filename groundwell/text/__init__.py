"""Text analysis, written once for the index, the query and the audit."""
