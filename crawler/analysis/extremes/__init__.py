"""The extremes of a network's degrees, after Markovich (2015)."""
