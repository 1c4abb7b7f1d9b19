"""A real kernel, driven as JupyterLab drives one."""

import os
from dataclasses import dataclass

from jupyter_client import KernelManager


@dataclass
class Shown:
    printed: str = ""
    notices: str = ""
    error: str = ""


class Kernel:
    def __init__(self, folder):
        self.manager = KernelManager(kernel_name="python3", transport_encryption="auto")
        os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
        self.manager.start_kernel(cwd=folder)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def restart(self):
        self.manager.restart_kernel(now=True)
        self.client.wait_for_ready(120)

    def run(self, source, cell):
        content = {"code": source, "silent": False, "stop_on_error": False}
        request = self.client.session.msg("execute_request", content, metadata={"cellId": str(cell)})
        self.client.shell_channel.send(request)
        shown = Shown()
        while True:
            message = self.client.get_iopub_msg(300)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request["msg_id"]:
                continue
            if content.get("execution_state") == "idle":
                return shown
            shown.printed += content.get("text", "") if content.get("name") == "stdout" else ""
            shown.error += f"{content['ename']}: {content['evalue']}" if "ename" in content else ""
            text = content.get("data", {}).get("text/markdown", "")
            shown.notices += text if "⚠" in text else ""
