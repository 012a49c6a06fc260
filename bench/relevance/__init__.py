"""How well stook ranks, on test collections with judged queries."""
