"""From what a person types to the query tree: dialects, restrictions and the thesaurus."""
