"""Consolidation: the work that stored turns await, and when it runs."""
