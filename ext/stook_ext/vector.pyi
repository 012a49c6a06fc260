def instruction_sets() -> tuple[str, ...]:
    """Those that this CPU runs, the widest last."""

def instruction_set() -> str:
    """The one in use: $STOOK_INSTRUCTIONS, or else the widest."""

def use(name: str) -> None:
    """Switches to another. Every answer stays the same."""
