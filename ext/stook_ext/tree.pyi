class Node:
    text: str | None
    children: list[Node] | None
