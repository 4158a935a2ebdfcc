"""The permanent home of finished records: SQLite or PostgreSQL."""
