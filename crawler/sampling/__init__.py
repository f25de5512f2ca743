"""Chains and walks. They say which accounts they need, and use no I/O and no clock."""
