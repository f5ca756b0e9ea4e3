"""Long-term memory for LLM agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memsluice.errors import Forbidden, InvalidInput, MemsluiceError, Misconfigured, NotFound, Throttled, Unavailable

if TYPE_CHECKING:
    from memsluice.sdk.asynchronous import AsyncClient, AsyncMemory, AsyncProducer
    from memsluice.sdk.memory import BaseMemory, Client, Memory
    from memsluice.sdk.producer import Producer

__all__ = [
    "AsyncClient",
    "AsyncMemory",
    "AsyncProducer",
    "BaseMemory",
    "Client",
    "Forbidden",
    "InvalidInput",
    "Memory",
    "MemsluiceError",
    "Misconfigured",
    "NotFound",
    "Producer",
    "Throttled",
    "Unavailable",
]

_LAZY = {
    "AsyncClient": "sdk.asynchronous",
    "AsyncMemory": "sdk.asynchronous",
    "AsyncProducer": "sdk.asynchronous",
    "BaseMemory": "sdk.memory",
    "Client": "sdk.memory",
    "Memory": "sdk.memory",
    "Producer": "sdk.producer",
}


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that importing any one module of the package stays cheap."""
    if name not in _LAZY:
        raise AttributeError(f"module 'memsluice' has no attribute {name!r}")
    return getattr(import_module(f"memsluice.{_LAZY[name]}"), name)
