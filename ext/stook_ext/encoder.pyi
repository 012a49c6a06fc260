from stook_ext.memory import Buffer

class Encoder:
    terms: Buffer
    positions: Buffer
    seed: int

    def drained(self) -> None:
        """Says that `terms` and `positions` have been written out, and empties them."""
    def dictionary(self) -> dict[str, Buffer]:
        """The sections that lead to the terms, once all are written."""
