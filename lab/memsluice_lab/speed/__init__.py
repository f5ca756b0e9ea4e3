"""The speed benchmark. Every target is a ratio between figures of one run."""
