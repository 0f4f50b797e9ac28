"""Files in, stored chunks out. This package writes only the database."""
