"""What kind of file some bytes begin."""

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1"
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"

_NOT_TEXT: dict[bytes | tuple[bytes, ...], str] = {
    ZIP: "a zip archive or an Excel workbook",
    OLD_WORKBOOK: "an Excel workbook",
    PARQUET + b"\x15": "a Parquet file",
    b"Obj\x01": "an Avro file",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
}


def other_than_text(head: bytes) -> str | None:
    """What the file is, in words that follow "This is", if its first bytes show that it is not plain text."""
    for start, kind in _NOT_TEXT.items():
        if head.startswith(start):
            return kind
    return None
