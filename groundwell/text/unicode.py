"""Text that every library takes."""


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which nothing else can. One character replaces it, so offsets hold."""
    return text.encode(errors="replace").decode()
