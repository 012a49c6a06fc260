"""The operating system's failures, in words."""


def cause_of(error: OSError) -> str:
    """To follow a colon: "no such file or directory"."""
    cause = error.strerror or str(error)
    return cause[:1].lower() + cause[1:]
