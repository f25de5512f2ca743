"""Each API's client beside its fake server."""
