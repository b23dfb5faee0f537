"""Where a gallery is kept: an SQLite file or a PostgreSQL server."""
