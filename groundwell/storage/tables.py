"""The stored format. A change here needs a migration in `migrations/versions`."""

from typing import Any

import sqlalchemy
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "0001"
"""The newest migration."""

VECTOR = "<f2"
"""The elements of a stored vector, as NumPy names them: little-endian float16."""

schema = MetaData()
_Key = BigInteger().with_variant(Integer, "sqlite")


class _PostgresText(TypeDecorator[str]):
    """Ordered by its bytes, as on SQLite. PostgreSQL takes no NUL."""

    impl = sqlalchemy.Text(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


Text = sqlalchemy.Text().with_variant(_PostgresText(), "postgresql")


def _keyed(name: str, *parts: Any) -> Table:
    """A table whose keys are never reused, which SQLite does only when told to."""
    return Table(name, schema, Column("key", _Key, primary_key=True), *parts, sqlite_autoincrement=True)


def _part_of(name: str, table: str, **options: Any) -> Column[int]:
    return Column(name, _Key, ForeignKey(f"{table}.key", ondelete="CASCADE"), nullable=False, **options)


collections = _keyed(
    "collections",
    Column("tenant", Text, nullable=False),
    Column("name", Text, nullable=False),
    # Names the indexes' folder, so that a database never meets the indexes of another.
    Column("uuid", Text, nullable=False),
    Column("encoder", Text),
    Column("encoder_chosen", Boolean, nullable=False),
    Column("fingerprint", Text),
    # Grows with every write that can change what a search returns.
    Column("revision", BigInteger, nullable=False),
    UniqueConstraint("tenant", "name"),
)

folders = Table(
    "folders",
    schema,
    _part_of("collection", "collections", primary_key=True),
    Column("path", Text, primary_key=True),
    Column("options", JSON, nullable=False),
    # How many documents it held when a removal was refused, for as long as that stands.
    Column("held_before_loss", Integer),
)

files = Table(
    "files",
    schema,
    _part_of("collection", "collections", primary_key=True),
    Column("path", Text, primary_key=True),
    # Written only once the database holds all that the file says.
    Column("stamp", Text, nullable=False),
)

documents = _keyed(
    "documents",
    _part_of("collection", "collections"),
    Column("id", Text, nullable=False),
    # The file that it came from, and its name within that file.
    Column("origin", Text),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("digest", Text, nullable=False),
    Column("chunker", Text, nullable=False),
    Column("restricted", Boolean, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("title", Text, nullable=False),
    Column("title_is_name", Boolean, nullable=False),
    Column("url", Text),
    Column("metadata", JSON, nullable=False),
    # What the document says of itself, before its folder's options are applied.
    Column("own_metadata", JSON, nullable=False),
    Column("own_readers", JSON(none_as_null=True)),
    UniqueConstraint("collection", "id"),
    Index("documents_by_origin", "collection", "origin", "name"),
    Index("documents_by_restriction", "collection", "restricted"),
)

texts = Table(
    "texts",
    schema,
    _part_of("document", "documents", primary_key=True),
    Column("text", Text, nullable=False),
)

readers = Table(
    "readers",
    schema,
    _part_of("document", "documents", primary_key=True),
    Column("reader", Text, primary_key=True),
)

# Metadata again, one row a value, for filters.
labels = Table(
    "labels",
    schema,
    _part_of("document", "documents", index=True),
    Column("name", Text, nullable=False),
    Column("text", Text),
    Column("number", Double),
    Index("labels_by_value", "name", "text", "number", "document").ddl_if("sqlite"),
    # A B-tree there takes no long text.
    Index("labels_by_name", "name", postgresql_using="spgist").ddl_if("postgresql"),
    Index("labels_by_text", "text", postgresql_using="spgist").ddl_if("postgresql"),
    Index("labels_by_number", "number").ddl_if("postgresql"),
)

chunks = _keyed(
    "chunks",
    _part_of("collection", "collections"),
    _part_of("document", "documents", index=True),
    Column("start", Integer, nullable=False),
    Column("end", Integer, nullable=False),
    Column("page", Integer),
    # [first, last, total], where it holds only part of a table.
    Column("rows", JSON(none_as_null=True)),
    Column("language", Text, nullable=False),
    # Of the text that is embedded.
    Column("digest", LargeBinary, nullable=False, index=True),
    # The fingerprint of the encoder that last embedded it: the one column that changes.
    Column("embedded_by", Text, nullable=False),
    Column("headings", JSON, nullable=False),
    Column("text", Text, nullable=False),
    Index("chunks_by_language", "collection", "language"),
    Index("chunks_by_encoder", "collection", "embedded_by"),
)

vectors = Table(
    "vectors",
    schema,
    Column("digest", LargeBinary, primary_key=True),
    Column("tenant", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

# Digests of chunks that have gone, or got another encoder's vector: the only vectors that may be unused.
released = Table(
    "released",
    schema,
    Column("tenant", Text, nullable=False, index=True),
    Column("digest", LargeBinary, nullable=False),
)

# The log that indexes follow. `corpora.changes` lists the kinds.
changes = _keyed(
    "changes",
    _part_of("collection", "collections"),
    Column("chunk", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    # Random. After an older copy of the database is restored, keys come again, but with other stamps.
    Column("stamp", BigInteger, nullable=False),
    Index("changes_in_order", "collection", "key"),
    Index("changes_by_kind", "collection", "kind", "key"),
)

# Uploads that are indexed in the background. The three tables after it hold a job's rows only until it ends.
jobs = _keyed(
    "jobs",
    Column("id", Text, nullable=False, unique=True),
    _part_of("collection", "collections"),
    Column("state", Text, nullable=False, index=True),
    Column("made_at", Double, nullable=False),
    Column("request", JSON, nullable=False),
    Column("status", JSON, nullable=False),
)

job_files = Table(
    "job_files",
    schema,
    _part_of("job", "jobs", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    # Null until the file is read and its documents are stored.
    Column("problems", JSON(none_as_null=True)),
)

job_bytes = Table(
    "job_bytes",
    schema,
    _part_of("job", "jobs", primary_key=True),
    Column("file", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("bytes", LargeBinary, nullable=False),
)

# Written in the transaction that stores the document, so that a step which is taken over passes it by.
job_documents = Table(
    "job_documents",
    schema,
    _part_of("job", "jobs", primary_key=True),
    Column("id", Text, primary_key=True),
    Column("file", Integer, nullable=False),
    Column("change", Text, nullable=False),
)

# Work that any process may do. `first` and `last` are numbers of files, or keys of chunks.
steps = _keyed(
    "steps",
    _part_of("collection", "collections", index=True),
    Column("job", _Key, ForeignKey("jobs.key", ondelete="CASCADE"), index=True),
    Column("kind", Text, nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
)

turns = _keyed(
    "turns",
    Column("id", Text, nullable=False, unique=True),
    Column("trace_id", Text, nullable=False, index=True),
    Column("tenant", Text, nullable=False),
    Column("user", Text),
    Column("owner", Text, nullable=False),
    # The id of the session that it was asked in, whether or not it came to be part of that.
    Column("session", Text),
    Column("asked_at", Double, nullable=False, index=True),
    Column("outcome", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("error", JSON(none_as_null=True)),
    # The little that reports and histories need. It stands first, so that reading it passes over nothing long.
    Column("outline", JSON, nullable=False),
    # These four are null once the turn's text is erased.
    Column("answer", Text),
    Column("feedback", JSON(none_as_null=True)),
    Column("reply", JSON(none_as_null=True)),
    Column("record", JSON(none_as_null=True)),
    Column("spans", JSON, nullable=False),
    Index("turns_by_time", "tenant", "asked_at"),
    Index("turns_by_session", "tenant", "owner", "session"),
    Index("turns_in_order", "tenant", "key"),
    Index("turns_by_owner", "tenant", "owner", "key"),
)

# The prompt templates that turns were run with.
templates = Table(
    "templates",
    schema,
    Column("version", Text, primary_key=True),
    Column("sources", JSON, nullable=False),
)

sessions = _keyed(
    "sessions",
    Column("tenant", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("updated_at", Double, nullable=False),
    UniqueConstraint("tenant", "owner", "id"),
)

snapshots = _keyed(
    "snapshots",
    _part_of("session", "sessions"),
    Column("id", Text, nullable=False, unique=True),
    Column("parent", BigInteger),
    Column("turn", _Key, ForeignKey("turns.key", ondelete="SET NULL"), index=True),
    Column("made_at", Double, nullable=False),
    # For state, artifacts and attachments: the key in `session_items` for each name.
    Column("holds", JSON, nullable=False),
    Index("snapshots_in_order", "session", "key"),
)

session_items = _keyed(
    "session_items",
    _part_of("session", "sessions", index=True),
    Column("text", Text, nullable=False),
)

# Runs of `eval regress`: names, verdicts and timings, and no text of any answer.
regression_runs = _keyed(
    "regression_runs",
    Column("tenant", Text, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("run", JSON, nullable=False),
    Index("runs_by_dataset", "tenant", "dataset", "key"),
)

# The documents whose text a turn holds. The link outlives the document, so it is no foreign key.
# `restricted` also becomes true if the document is restricted when its text is deleted or replaced.
turn_sources = Table(
    "turn_sources",
    schema,
    _part_of("turn", "turns", primary_key=True),
    Column("document", BigInteger, primary_key=True, index=True),
    Column("version", Integer, primary_key=True),
    Column("cited", Boolean, nullable=False),
    # Names, which outlive what they name. Null if the document was gone before the turn ended.
    Column("collection", Text),
    Column("name", Text, index=True),
    # As the document was then. The digest is empty if it had changed before the turn ended.
    Column("digest", Text, nullable=False),
    Column("restricted", Boolean, nullable=False),
)

# In these two, `cited` is false where the turn holds the text only in its history.
# For each tool with readers whose result or call a turn holds, those readers.
turn_readers = Table(
    "turn_readers",
    schema,
    _part_of("turn", "turns", primary_key=True),
    Column("tool", Text, primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("cited", Boolean, nullable=False),
)

# The memories whose text a turn holds.
turn_memories = Table(
    "turn_memories",
    schema,
    _part_of("turn", "turns", primary_key=True),
    Column("memory", Text, primary_key=True, index=True),
    Column("cited", Boolean, nullable=False),
)

memories = _keyed(
    "memories",
    Column("id", Text, nullable=False, unique=True),
    Column("tenant", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("said_at", Double, nullable=False),
    Column("superseded_by", Text),
    Index("memories_by_user", "tenant", "user"),
)

memory_vectors = Table(
    "memory_vectors",
    schema,
    _part_of("memory", "memories", primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

# Tool calls that wait, or waited, for a person. The call itself is in its turn.
approvals = _keyed(
    "approvals",
    Column("id", Text, nullable=False, unique=True),
    _part_of("turn", "turns", index=True),
    Column("tool", Text, nullable=False),
    Column("approvers", JSON, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("approved", Boolean),
    Column("decided_by", Text),
    Column("decided_at", Double),
)

# Rows are never deleted, so that revoking the last key does not open the server.
keys = _keyed(
    "keys",
    Column("id", Text, nullable=False, unique=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("tenant", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("user", Text),
    Column("delegate", Boolean, nullable=False),
    Column("groups", JSON, nullable=False),
    Column("role", Text, nullable=False),
    # Requests a minute, if not as the settings say.
    Column("rate", Integer),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

access_log = _keyed(
    "access_log",
    Column("tenant", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("user", Text),
    Column("key_id", Text),
    Column("role", Text, nullable=False),
    Column("request", Text, nullable=False),
)
