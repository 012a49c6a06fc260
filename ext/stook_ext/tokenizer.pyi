def split(text: str, plain: bool = False) -> list[str]:
    """The words as they are written, one for each position."""
