def fold(text: str, plain: bool = False) -> str:
    """As words are compared: without case and, unless `plain`, without accents."""
