"""Reads chat logs and exports as turns. A file's format is recognised by its content."""

from memsluice.importers.items import BadRecord, ReadOptions
from memsluice.importers.json_values import json_lines
from memsluice.importers.reader import read_turns

__all__ = ["BadRecord", "ReadOptions", "json_lines", "read_turns"]
