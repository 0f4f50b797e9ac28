"""The cluster tier: replicas and workers on PostgreSQL and OpenSearch."""
