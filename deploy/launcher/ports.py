"""Loopback ports."""

import secrets
import socket

from launcher.errors import LaunchError

HOST = "127.0.0.1"

# Below the range that the kernel hands to outgoing connections, one of which could
# otherwise take a service's port while it restarts.
_CANDIDATES = range(20_000, 32_000)
_handed_out: set[int] = set()


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    """Return an unused port, and never the same one twice."""
    while True:
        port = secrets.choice(_CANDIDATES)
        if port not in _handed_out and is_free(port):
            _handed_out.add(port)
            return port


def require_free(port: int, name: str) -> None:
    if not is_free(port):
        raise LaunchError(
            f"{name} needs port {port} on {HOST}, but another program is using it. "
            f"Stop that program (`lsof -i :{port}` names it) and try again."
        )
