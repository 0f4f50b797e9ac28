import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from app.settings import load_settings
from groundwell.errors import SettingsError, StorageError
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


@pytest.mark.parametrize("password", ["se@cret", "se/cret", "se#cret", "100%secret"])
def test_a_password_that_is_not_encoded_is_refused_and_never_shown(monkeypatch, password):
    for postgresql, opensearch in ((password, "a%40b"), ("a%40b", password)):
        monkeypatch.setenv("GROUNDWELL_CLUSTER__POSTGRESQL", f"postgresql://app:{postgresql}@db.test:5432/groundwell")
        monkeypatch.setenv("GROUNDWELL_CLUSTER__OPENSEARCH", f"https://app:{opensearch}@search.test:9200")
        with pytest.raises(SettingsError, match="percent-encode") as refused:
            load_settings()
        assert "cret" not in str(refused.value)
