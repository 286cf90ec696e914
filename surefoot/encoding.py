"""Text that can be stored and sent."""


def encodable(text: str) -> str:
    """JSON and file names can hold lone surrogates, which no UTF-8 writer accepts."""
    return text if text.isascii() else text.encode(errors="replace").decode()
