"""What was fetched and what was found, in SQLite or Redis."""
