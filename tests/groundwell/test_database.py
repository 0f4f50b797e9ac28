import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from groundwell.errors import StorageError
from groundwell.storage.sqlite import SqliteDatabase
from groundwell.storage.tables import schema


def test_the_migrations_give_the_declared_tables(site):
    with site.service.database.read() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), schema)
    only_on_postgresql = {"labels_by_name", "labels_by_text", "labels_by_number"}
    assert [each for each in differences if getattr(each[1], "name", "") not in only_on_postgresql] == []


def test_a_home_from_a_newer_release_is_refused(site):
    with site.service.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StorageError, match="newer Groundwell"):
        SqliteDatabase(site.home)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "groundwell.db").write_text("notes" * 1000)
    with pytest.raises(StorageError, match=r"groundwell\.db"):
        SqliteDatabase(tmp_path)
    assert (tmp_path / "groundwell.db").read_text() == "notes" * 1000
