"""Work on a large matrix in blocks of rows, which bounds its memory."""

from collections.abc import Iterator


def row_blocks(size: int, cells: int = 1 << 18) -> Iterator[slice]:
    """Slices that cut an (N, N) computation into pieces of about `cells`."""
    rows = max(1, cells // size)
    return (slice(start, min(start + rows, size)) for start in range(0, size, rows))
