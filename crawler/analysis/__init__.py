"""Estimates, tails and diagnostics: arrays in, numbers out."""
