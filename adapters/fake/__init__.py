"""What the fake servers share: networks, limits and faults."""
