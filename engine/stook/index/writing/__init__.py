"""All that changes a catalog. Searching imports none of it, and so starts quickly."""
