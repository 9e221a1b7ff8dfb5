"""Log lines as text or, for FOREWARN_LOG_FORMAT=json, one JSON object each. Secrets are taken out of both."""

import json
import logging
import re
from datetime import UTC, datetime

# A token or a one-time link, and the password in an address such as smtp://user:password@host.
SECRET = re.compile(r'fwl?_[0-9a-f]{16,}|(?<=://)[^/\s:@"]*:[^/\s"]+(?=@)')


def redact(text: str) -> str:
    return SECRET.sub("[redacted]", text)


class Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return redact(json.dumps(line, default=str))
