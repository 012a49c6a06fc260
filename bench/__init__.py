"""Benchmarks. `python -m bench` compares search and indexing with Lucene and tantivy."""
