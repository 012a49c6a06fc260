"""Properties: their names and types, and the keywords that index their values."""
