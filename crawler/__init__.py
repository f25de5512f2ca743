"""Representative samples of a social network through its rate-limited API."""
