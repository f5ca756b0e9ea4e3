"""The consumer loop, and the construct and evolution workers."""
