"""The Bluesky API."""
