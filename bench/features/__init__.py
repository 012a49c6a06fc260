"""Stems, filters, sorting, refiners and a whole page, beside the peers in English."""
