"""The daemon, its status endpoints, and workers."""
