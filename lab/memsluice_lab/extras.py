"""Names the libraries that a lab command lacks, before it does any work."""

from importlib.util import find_spec

from memsluice.errors import Misconfigured


def require(needed_by: str, *libraries: str, otherwise: str = "") -> None:
    if missing := [library for library in libraries if find_spec(library) is None]:
        raise Misconfigured(f"{needed_by} needs {', '.join(missing)}: install memsluice[lab]{otherwise}")
