"""Whole networks in memory, and the edge lists that hold them."""
