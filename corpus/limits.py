"""The most that is read. Each limit is far above real use, and is stated in docs/data.md."""

from reviewflow.errors import DataError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_ROW_CHARACTERS = 16_000_000
MAX_LABEL_CHARACTERS = 1_000
MAX_CLASSES = 2_000
MAX_COLUMNS = 20_000
MAX_JSON_DEPTH = 100
MAX_JSON_OBJECT_CHARACTERS = 256_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_ARCHIVE_MEMBERS = 2_000_000
MAX_FILE_BYTES = 50_000_000_000

# Prose packs to about a third of its size, and a decompression bomb to a thousandth.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64_000_000


def require_sane_size(file: str, *, packed: int, unpacked: int) -> None:
    """Raise DataError if `packed` bytes of a file have grown past the limit."""
    if unpacked > MAX_FILE_BYTES:
        raise DataError(
            f"{file} holds more than the limit of {MAX_FILE_BYTES // 10**9} GB. Split it."
        )
    if unpacked > FREE_EXPANSION_BYTES + MAX_EXPANSION * packed:
        raise DataError(
            f"{file} unpacks to over {MAX_EXPANSION} times its size, which is the limit: real text "
            "does not. If you trust it, save it uncompressed and give that."
        )


def row_too_long(file: str, row: int) -> DataError:
    return DataError(
        f"{file}, row {row}: longer than the limit of {MAX_ROW_CHARACTERS:,} characters. "
        "Check that the file has one record on each row."
    )
