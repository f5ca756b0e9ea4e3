"""A seeded run under kills, freezes and restarts, and the audit of what it left."""
