"""The database: its tables, its connection and its migrations."""
