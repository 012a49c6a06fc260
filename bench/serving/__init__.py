"""The server benchmark: `stook serve` against OpenSearch, under load on loopback."""
