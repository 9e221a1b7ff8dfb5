"""Log lines as text or JSON, with tokens, one-time links and passwords in addresses taken out."""

import json
import logging
import re
from datetime import UTC, datetime

SECRET = re.compile(r"(?<![A-Za-z0-9])fwl?_[0-9a-f]{16,}|(?<=://)[^/\s:@]*:[^/\s]+(?=@)")
DETAILS = ("method", "path", "status_code", "duration_ms")


def redact(text: str) -> str:
    return SECRET.sub("[redacted]", text)


class Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: getattr(record, name) for name in DETAILS if hasattr(record, name)},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps({key: redact(v) if isinstance(v, str) else v for key, v in line.items()}, default=str)
