"""Reads chat logs and exports as turns. A file's format is recognised by its content."""

from memsluice.importers.json_values import json_lines
from memsluice.importers.reader import read_turns
from memsluice.importers.records import BadRecord, ReadOptions

__all__ = ["BadRecord", "ReadOptions", "json_lines", "read_turns"]
