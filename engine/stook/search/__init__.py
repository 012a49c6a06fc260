"""Searching catalogs, and what a search gives back."""
