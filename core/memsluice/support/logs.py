"""Structured logs for the long-running processes: a JSON object a line, on stderr, with no dialogue text."""

import json
import logging
from datetime import UTC, datetime

from memsluice.errors import cause_of

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info and record.exc_info[1]:
            line["cause"] = cause_of(record.exc_info[1])
        return json.dumps(line, default=str)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries log the messages they handle below WARNING, so only our own loggers may go lower.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # In an outage it logs twenty lines a second. The stages name the outage themselves.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    for package in ("memsluice", "memsluice_workers", "memsluice_streams", "memsluice_service"):
        logging.getLogger(package).setLevel(level.upper())
