"""Query in, passages out: the indexes, and how their rankings are fused."""
