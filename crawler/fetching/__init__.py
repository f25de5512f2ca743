"""From a need to a delivery: adapters, scheduling, quota and retries."""
