"""A background process that is tracked by a pid file, so that a later run can stop it."""

import contextlib
import json
import shutil
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx
import psutil
from tenacity import RetryError, Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from launcher.errors import LaunchError
from launcher.ports import HOST, free_port, require_free

_STOP_SECONDS = 30


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    env: Mapping[str, str] | None = None
    user: int | None = None
    group: int | None = None
    cwd: Path | None = None


class Service(ABC):
    """One program on one loopback port. It can be started again on the same port and data."""

    name: str

    def __init__(self, data: Path | str, port: int | None = None) -> None:
        self.data = Path(data).resolve()
        self.port = port or free_port()
        self.log = self.data / "output.log"
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def ports(self) -> Sequence[int]:
        return (self.port,)

    @property
    def running(self) -> bool:
        return recorded_process(self.data) is not None

    @abstractmethod
    def prepare(self) -> Command:
        """Write the configuration, and return the command that runs in the foreground."""

    @abstractmethod
    def answers(self) -> bool:
        """Say whether it is ready. May raise OSError or httpx.TransportError if it is not."""

    def require_ports(self) -> None:
        if not self.running:
            for port in self.ports:
                require_free(port, self.name)

    def start(self, wait: bool = True) -> Self:
        """Start it, unless it is running already."""
        if not self.running:
            self.require_ports()
            self.data.mkdir(parents=True, exist_ok=True)
            self._spawn(self.prepare())
        if wait:
            self.wait_ready()
        return self

    def wait_ready(self, timeout: float = 180) -> None:
        poll = Retrying(retry=retry_if_not_result(bool), wait=wait_fixed(0.1), stop=stop_after_delay(timeout))
        try:
            poll(self._is_ready)
        except RetryError:
            raise self._failure(f"was not ready after {timeout:g} seconds") from None

    def stop(self) -> None:
        """End it cleanly, or by force if it takes too long."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """End it as a crash would."""
        self._end(signal.SIGKILL)

    def discard(self) -> None:
        """End it and delete its data."""
        self.kill()
        shutil.rmtree(self.data, ignore_errors=True)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_: object) -> None:
        self.discard()

    def _http_ok(self, path: str) -> bool:
        return httpx.get(self.url + path, trust_env=False).is_success

    def _spawn(self, command: Command) -> None:
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                command.arguments,
                env=command.env,
                cwd=command.cwd,
                user=command.user,
                group=command.group,
                extra_groups=None if command.user is None else [],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        record = {"pid": self._child.pid, "started": _started(psutil.Process(self._child.pid))}
        (self.data / "pid.json").write_text(json.dumps(record))

    def _is_ready(self) -> bool:
        if not self.running:
            raise self._failure("exited")
        try:
            return self.answers()
        except (OSError, httpx.TransportError):
            return False

    def _end(self, how: signal.Signals) -> None:
        end_recorded(self.data, how)
        if self._child is not None:
            self._child.wait()

    def _failure(self, what: str) -> LaunchError:
        tail = self.log.read_text(errors="replace")[-3000:] if self.log.exists() else ""
        return LaunchError(f"{self.name} {what}. The end of {self.log}:\n{tail}")


def recorded_process(folder: Path) -> psutil.Process | None:
    """Return the live process that was started from `folder`, never a later owner of its pid."""
    try:
        record = json.loads((folder / "pid.json").read_text())
        process = psutil.Process(record["pid"])
        same = abs(_started(process) - record["started"]) < 1
        # A killed JVM shows as a zombie while its other threads still hold its ports and locks.
        gone = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None
    return process if same and not gone else None


def end_recorded(folder: Path, how: signal.Signals = signal.SIGTERM) -> None:
    """Signal the process that was started from `folder`, and wait until it is gone."""
    poll = Retrying(retry=retry_if_not_result(bool), wait=wait_fixed(0.05), stop=stop_after_delay(_STOP_SECONDS))
    for attempt in (how, signal.SIGKILL):
        if process := recorded_process(folder):
            with contextlib.suppress(psutil.NoSuchProcess, RetryError):
                process.send_signal(attempt)
                poll(lambda: recorded_process(folder) is None)
    (folder / "pid.json").unlink(missing_ok=True)


def _started(process: psutil.Process) -> float:
    # Counted from boot, because setting the clock moves both times.
    return float(process.create_time() - psutil.boot_time())
