"""Languages and their stemmers. Splitting and folding are kernels."""
