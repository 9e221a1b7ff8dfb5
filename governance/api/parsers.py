"""Reading a request's body within limits."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

from django.conf import settings
from rest_framework.exceptions import APIException, ParseError
from rest_framework.parsers import BaseParser
from rest_framework.utils.json import strict_constant

SUSPECT_ESCAPE = re.compile(r"\\u(0000|[dD][89a-fA-F])")
UNSTORABLE_CHARACTER = re.compile("[\0\ud800-\udfff]")


class TooLarge(APIException):
    status_code = 413


class BoundedJSONParser(BaseParser):
    """JSON, gzipped or not, that is of a bounded size and holds only text that a database can store."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            text = _body(stream).decode("utf-8-sig")
            data = json.loads(text, parse_constant=strict_constant)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        except (ValueError, zlib.error) as error:
            raise ParseError(f"The body is not JSON in UTF-8: {error}") from None
        if SUSPECT_ESCAPE.search(text) and any(map(UNSTORABLE_CHARACTER.search, _strings(data))):
            raise ParseError("The JSON holds a NUL character or half of a surrogate pair.")
        return data


def _body(stream: IO[bytes]) -> bytes:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    body = stream.read(limit + 1)
    if len(body) <= limit and body.startswith(b"\x1f\x8b"):
        body = zlib.decompressobj(wbits=31).decompress(body, limit + 1)
    if len(body) > limit:
        raise TooLarge(f"The body can be {limit >> 20} MB at most.")
    return body


def _strings(data: Any) -> Iterator[str]:
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
