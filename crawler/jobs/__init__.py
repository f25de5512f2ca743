"""Whole jobs: a method, a source, a store and a run folder put together."""
