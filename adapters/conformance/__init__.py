"""The tests that every adapter must pass. Subclass `Suite`, and run it with pytest or unittest."""

from adapters.conformance.suite import Suite

__all__ = ["Suite"]
