"""The cluster tier's indexes: keywords on OpenSearch and vectors on pgvector."""
