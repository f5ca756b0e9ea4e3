"""One user's memory as an MCP server."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memsluice.errors import MemsluiceError
from memsluice.integrations.toolkit import Toolkit

_INSTRUCTIONS = (
    "Long-term memory of the user you are talking to. Call profile when a conversation starts, recall before "
    "answering anything that may depend on an earlier one, and remember when the user shares something that will "
    "matter later. If a tool fails, say that memory is unavailable, not that it holds nothing."
)

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_ERASES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)


def create_server(toolkit: Toolkit, read_only: bool = False) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "memsluice", instructions=_INSTRUCTIONS, version=version("memsluice"), log_level=None
    )
    tools: list[tuple[Callable[..., str], ToolAnnotations]] = [(toolkit.recall, _READS), (toolkit.profile, _READS)]
    if not read_only:
        tools += [(toolkit.remember, _ADDS), (toolkit.forget, _ERASES)]
    for tool, hints in tools:
        server.add_tool(_explaining(tool), description=inspect.getdoc(tool), annotations=hints, structured_output=False)
    return server


def _explaining(tool: Callable[..., str]) -> Callable[..., str]:
    """The SDK tells the model the cause of a ToolError, and of no other exception."""

    @wraps(tool)
    def call(**arguments: Any) -> str:
        try:
            return tool(**arguments)
        except MemsluiceError as error:
            raise ToolError(str(error)) from error

    return call
