"""Starting the kernels of a run. Most of a short chapter's time would go to imports, so on Linux they share them."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, Self

import psutil
from jupyter_client import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner


class Launcher:
    def __init__(self, n_kernels: int = 1) -> None:
        self._managers: list[AsyncKernelManager] = []
        self._lock, self._server = Lock(), None
        if n_kernels > 1 and sys.platform == "linux":  # macOS's libraries do not survive a fork
            command = [sys.executable, str(Path(__file__).with_name("fork_server.py"))]
            pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._server = subprocess.Popen(command, text=True, start_new_session=True, **pipes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.kill()
            self._server.communicate()

    def manager(self, threads: int | None = None) -> AsyncKernelManager:
        """Return the manager of a kernel that is yet to start, and whose libraries will use that many threads."""
        os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not the user's default one
        # Other users of the machine can reach a kernel's ports, so its traffic is encrypted.
        manager = AsyncKernelManager(kernel_name="python3", transport_encryption="auto")
        provisioner = _Provisioner(kernel_id="", kernel_spec=manager.kernel_spec, parent=manager)
        provisioner.launcher, provisioner.threads, manager.provisioner = self, threads, provisioner
        self._managers.append(manager)
        return manager

    def kill_all(self) -> None:
        for manager in self._managers:
            if process := getattr(manager.provisioner, "process", None):
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def fork(self, command: list[str], env: dict[str, str], threads: int | None) -> "_Forked | None":
        """Fork a kernel from the server. Return None if there is no server, or it is not this environment's kernel."""
        server = self._server
        if not (server and server.stdin and server.stdout and command[0] == sys.executable):
            return None
        request = {"arguments": command[command.index("-f") :], "env": env, "threads": threads}
        with self._lock, suppress(BrokenPipeError, ValueError):  # a kernel of its own will say what is broken
            print(json.dumps(request), file=server.stdin, flush=True)
            return _Forked(int(server.stdout.readline()))
        return None


class _Provisioner(LocalProvisioner):
    launcher: Launcher
    threads: int | None
    process: Any
    pid: Any

    async def launch_kernel(self, cmd: list[str], **settings: Any) -> Any:
        if self.threads:
            settings["env"] = settings["env"] | {"OMP_NUM_THREADS": str(self.threads)}
        if not (process := self.launcher.fork(cmd, settings["env"], self.threads)):
            return await super().launch_kernel(cmd, **settings)
        self.process, self.pid, self.pgid = process, process.pid, process.pid  # type: ignore[assignment]
        return self.connection_info


class _Forked(psutil.Process):
    """A forked kernel's process, with what jupyter_client asks of a `Popen`."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0

    def send_signal(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(number)
