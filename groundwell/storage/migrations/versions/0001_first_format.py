"""The first stored format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "access_log",
        sa.Column("key", _Key, nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("user", _Text, nullable=True),
        sa.Column("key_id", _Text, nullable=True),
        sa.Column("role", _Text, nullable=False),
        sa.Column("request", _Text, nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_access_log_tenant"), "access_log", ["tenant"], unique=False)
    op.create_table(
        "collections",
        sa.Column("key", _Key, nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("name", _Text, nullable=False),
        sa.Column("uuid", _Text, nullable=False),
        sa.Column("encoder", _Text, nullable=True),
        sa.Column("encoder_chosen", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", _Text, nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("tenant", "name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "keys",
        sa.Column("key", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("name", _Text, nullable=False),
        sa.Column("user", _Text, nullable=True),
        sa.Column("delegate", sa.Boolean(), nullable=False),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("role", _Text, nullable=False),
        sa.Column("rate", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("digest"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memories",
        sa.Column("key", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("user", _Text, nullable=False),
        sa.Column("text", _Text, nullable=False),
        sa.Column("said_at", sa.Double(), nullable=False),
        sa.Column("superseded_by", _Text, nullable=True),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("memories_by_user", "memories", ["tenant", "user"], unique=False)
    op.create_table(
        "regression_runs",
        sa.Column("key", _Key, nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("dataset", _Text, nullable=False),
        sa.Column("run", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_dataset", "regression_runs", ["tenant", "dataset", "key"], unique=False)
    op.create_table(
        "released", sa.Column("tenant", _Text, nullable=False), sa.Column("digest", sa.LargeBinary(), nullable=False)
    )
    op.create_index(op.f("ix_released_tenant"), "released", ["tenant"], unique=False)
    op.create_table(
        "sessions",
        sa.Column("key", _Key, nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("owner", _Text, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("tenant", "owner", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "templates",
        sa.Column("version", _Text, nullable=False),
        sa.Column("sources", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("version"),
    )
    op.create_table(
        "turns",
        sa.Column("key", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("trace_id", _Text, nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("user", _Text, nullable=True),
        sa.Column("owner", _Text, nullable=False),
        sa.Column("session", _Text, nullable=True),
        sa.Column("asked_at", sa.Double(), nullable=False),
        sa.Column("outcome", _Text, nullable=False),
        sa.Column("status", _Text, nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.Column("answer", _Text, nullable=True),
        sa.Column("feedback", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("reply", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("record", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_turns_asked_at"), "turns", ["asked_at"], unique=False)
    op.create_index(op.f("ix_turns_trace_id"), "turns", ["trace_id"], unique=False)
    op.create_index("turns_by_owner", "turns", ["tenant", "owner", "key"], unique=False)
    op.create_index("turns_by_session", "turns", ["tenant", "owner", "session"], unique=False)
    op.create_index("turns_in_order", "turns", ["tenant", "key"], unique=False)
    op.create_index("turns_by_time", "turns", ["tenant", "asked_at"], unique=False)
    op.create_table(
        "vectors",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("tenant", _Text, nullable=False),
        sa.Column("fingerprint", _Text, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", "tenant", "fingerprint"),
    )
    op.create_table(
        "approvals",
        sa.Column("key", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("turn", _Key, nullable=False),
        sa.Column("tool", _Text, nullable=False),
        sa.Column("approvers", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("state", _Text, nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=True),
        sa.Column("decided_by", _Text, nullable=True),
        sa.Column("decided_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["turn"], ["turns.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_approvals_state"), "approvals", ["state"], unique=False)
    op.create_index(op.f("ix_approvals_turn"), "approvals", ["turn"], unique=False)
    op.create_table(
        "changes",
        sa.Column("key", _Key, nullable=False),
        sa.Column("collection", _Key, nullable=False),
        sa.Column("chunk", sa.BigInteger(), nullable=False),
        sa.Column("kind", _Text, nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("changes_by_kind", "changes", ["collection", "kind", "key"], unique=False)
    op.create_index("changes_in_order", "changes", ["collection", "key"], unique=False)
    op.create_table(
        "documents",
        sa.Column("key", _Key, nullable=False),
        sa.Column("collection", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("origin", _Text, nullable=True),
        sa.Column("name", _Text, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("digest", _Text, nullable=False),
        sa.Column("chunker", _Text, nullable=False),
        sa.Column("restricted", sa.Boolean(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("title", _Text, nullable=False),
        sa.Column("title_is_name", sa.Boolean(), nullable=False),
        sa.Column("url", _Text, nullable=True),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("own_metadata", sa.JSON(), nullable=False),
        sa.Column("own_readers", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("collection", "id"),
        sqlite_autoincrement=True,
    )
    op.create_index("documents_by_origin", "documents", ["collection", "origin", "name"], unique=False)
    op.create_index("documents_by_restriction", "documents", ["collection", "restricted"], unique=False)
    op.create_table(
        "files",
        sa.Column("collection", _Key, nullable=False),
        sa.Column("path", _Text, nullable=False),
        sa.Column("stamp", _Text, nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("collection", "path"),
    )
    op.create_table(
        "folders",
        sa.Column("collection", _Key, nullable=False),
        sa.Column("path", _Text, nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("held_before_loss", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("collection", "path"),
    )
    op.create_table(
        "jobs",
        sa.Column("key", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("collection", _Key, nullable=False),
        sa.Column("state", _Text, nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("status", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_state"), "jobs", ["state"], unique=False)
    op.create_table(
        "memory_vectors",
        sa.Column("memory", _Key, nullable=False),
        sa.Column("fingerprint", _Text, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["memory"], ["memories.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("memory", "fingerprint"),
    )
    op.create_table(
        "session_items",
        sa.Column("key", _Key, nullable=False),
        sa.Column("session", _Key, nullable=False),
        sa.Column("text", _Text, nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_session_items_session"), "session_items", ["session"], unique=False)
    op.create_table(
        "snapshots",
        sa.Column("key", _Key, nullable=False),
        sa.Column("session", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("parent", sa.BigInteger(), nullable=True),
        sa.Column("turn", _Key, nullable=True),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("holds", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["turn"], ["turns.key"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_snapshots_turn"), "snapshots", ["turn"], unique=False)
    op.create_index("snapshots_in_order", "snapshots", ["session", "key"], unique=False)
    op.create_table(
        "turn_memories",
        sa.Column("turn", _Key, nullable=False),
        sa.Column("memory", _Text, nullable=False),
        sa.Column("cited", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["turn"], ["turns.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("turn", "memory"),
    )
    op.create_index(op.f("ix_turn_memories_memory"), "turn_memories", ["memory"], unique=False)
    op.create_table(
        "turn_readers",
        sa.Column("turn", _Key, nullable=False),
        sa.Column("tool", _Text, nullable=False),
        sa.Column("reader", _Text, nullable=False),
        sa.Column("cited", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["turn"], ["turns.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("turn", "tool", "reader"),
    )
    op.create_table(
        "turn_sources",
        sa.Column("turn", _Key, nullable=False),
        sa.Column("document", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("cited", sa.Boolean(), nullable=False),
        sa.Column("collection", _Text, nullable=True),
        sa.Column("name", _Text, nullable=True),
        sa.Column("digest", _Text, nullable=False),
        sa.Column("restricted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["turn"], ["turns.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("turn", "document", "version"),
    )
    op.create_index(op.f("ix_turn_sources_document"), "turn_sources", ["document"], unique=False)
    op.create_index(op.f("ix_turn_sources_name"), "turn_sources", ["name"], unique=False)
    op.create_table(
        "chunks",
        sa.Column("key", _Key, nullable=False),
        sa.Column("collection", _Key, nullable=False),
        sa.Column("document", _Key, nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("end", sa.Integer(), nullable=False),
        sa.Column("page", sa.Integer(), nullable=True),
        sa.Column("rows", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("language", _Text, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("embedded_by", _Text, nullable=False),
        sa.Column("headings", sa.JSON(), nullable=False),
        sa.Column("text", _Text, nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("chunks_by_encoder", "chunks", ["collection", "embedded_by"], unique=False)
    op.create_index("chunks_by_language", "chunks", ["collection", "language"], unique=False)
    op.create_index(op.f("ix_chunks_digest"), "chunks", ["digest"], unique=False)
    op.create_index(op.f("ix_chunks_document"), "chunks", ["document"], unique=False)
    op.create_table(
        "job_bytes",
        sa.Column("job", _Key, nullable=False),
        sa.Column("file", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", "file", "start"),
    )
    op.create_table(
        "job_documents",
        sa.Column("job", _Key, nullable=False),
        sa.Column("id", _Text, nullable=False),
        sa.Column("file", sa.Integer(), nullable=False),
        sa.Column("change", _Text, nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", "id"),
    )
    op.create_table(
        "job_files",
        sa.Column("job", _Key, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("name", _Text, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("problems", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job", "number"),
    )
    op.create_table(
        "labels",
        sa.Column("document", _Key, nullable=False),
        sa.Column("name", _Text, nullable=False),
        sa.Column("text", _Text, nullable=True),
        sa.Column("number", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
    )
    op.create_index(op.f("ix_labels_document"), "labels", ["document"], unique=False)
    op.create_table(
        "readers",
        sa.Column("document", _Key, nullable=False),
        sa.Column("reader", _Text, nullable=False),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("document", "reader"),
    )
    op.create_table(
        "steps",
        sa.Column("key", _Key, nullable=False),
        sa.Column("collection", _Key, nullable=False),
        sa.Column("job", _Key, nullable=True),
        sa.Column("kind", _Text, nullable=False),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sa.Column("last", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["collection"], ["collections.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["job"], ["jobs.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_steps_collection"), "steps", ["collection"], unique=False)
    op.create_index(op.f("ix_steps_job"), "steps", ["job"], unique=False)
    op.create_table(
        "texts",
        sa.Column("document", _Key, nullable=False),
        sa.Column("text", _Text, nullable=False),
        sa.ForeignKeyConstraint(["document"], ["documents.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("document"),
    )

    if op.get_bind().dialect.name == "sqlite":
        op.create_index("labels_by_value", "labels", ["name", "text", "number", "document"])
    else:
        op.create_index("labels_by_name", "labels", ["name"], postgresql_using="spgist")
        op.create_index("labels_by_text", "labels", ["text"], postgresql_using="spgist")
        op.create_index("labels_by_number", "labels", ["number"])
