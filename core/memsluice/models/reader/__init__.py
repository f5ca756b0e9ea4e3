"""The reader: one small tagger that reads a turn in context, and marks whose words are whose and what they state."""
