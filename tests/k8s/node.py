"""A kubelet substitute, which runs the API server's pods from the image."""

import base64
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil
from k8s.image import run_command
from support import require_program, wait_until

_link_counter = count()


@dataclass(frozen=True)
class Container:
    sandbox: subprocess.Popen
    log: Path

    def get_process(self):
        """The container's first process, which gets the kubelet's signals."""
        return wait_until(psutil.Process(self.sandbox.pid).children, "the container")[0]

    def wait_for_exit(self):
        assert self.sandbox.wait(600) == 0, self.log.read_text()
        return self.log.read_text()


class Node:
    def __init__(self, image, objects, directory):
        self._image, self._directory = image, directory
        self._data = {(o["kind"], o["metadata"]["name"]): o.get("data") for o in objects}

    def get_volume(self, claim, group=1034):
        (directory := self._directory / claim).mkdir(exist_ok=True)
        os.chown(directory, 0, group)
        directory.chmod(0o2770)
        return directory

    def run(self, pod, **changes):
        """Run a pod to its end, on this machine's network. Returns each container's log."""
        volumes, logs = self._create_volumes(pod), {}
        for spec in [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]:
            with self._start(pod, spec, volumes, changes, []) as container:
                logs[spec["name"]] = container.wait_for_exit()
        return logs

    def start(self, pod, *isolation, **changes):
        (spec,) = pod["spec"]["containers"]
        return self._start(pod, spec, self._create_volumes(pod), changes, isolation)

    @contextmanager
    def serve(self, pod, **changes):
        """Start a pod in a network of its own, which only this machine can reach."""
        ip, link = require_program("ip"), next(_link_counter)
        with self.start(pod, "--unshare-net", **changes) as container:
            pid = container.get_process().pid
            # This range is set aside for tests (RFC 2544).
            host_address, pod_address = (f"198.18.{pid % 256}.{4 * link + end}" for end in (1, 2))
            run_command(
                ip, "link", "add", f"pod{pid}", "type", "veth", "peer", "eth0", "netns", pid
            )
            pod_ip_command = ["nsenter", "--net", "--target", pid, ip]
            for ip_command, name, address in (
                ([ip], f"pod{pid}", host_address),
                (pod_ip_command, "eth0", pod_address),
            ):
                run_command(*ip_command, "address", "add", f"{address}/30", "dev", name)
                run_command(*ip_command, "link", "set", name, "up")
            yield container, pod_address

    def _create_volumes(self, pod):
        directories, group = {}, pod["spec"]["securityContext"]["fsGroup"]
        for volume in pod["spec"]["volumes"]:
            claim = volume.get("persistentVolumeClaim", {}).get("claimName")
            directory = self.get_volume(claim or tempfile.mkdtemp(dir=self._directory), group)
            if "configMap" in volume:
                for name, content in self._data["ConfigMap", volume["configMap"]["name"]].items():
                    (directory / name).write_text(content)
                directory.chmod(0o555)
            directories[volume["name"]] = directory
        return directories

    def _build_environment(self, pod, spec):
        assert pod["spec"]["enableServiceLinks"] is False
        variables = dict(setting.split("=", 1) for setting in self._image.config["Env"])
        variables |= {
            name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")
        }
        for source in spec.get("envFrom", ()):
            variables |= self._data["ConfigMap", source["configMapRef"]["name"]]
        for variable in spec.get("env", ()):
            match variable:
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = base64.b64decode(self._data["Secret", name][key]).decode()
                case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                    part, key = re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", path).groups()
                    value = pod["metadata"][part][key]
                case _:
                    value = variable["value"]
            variables[variable["name"]] = value
        return variables

    @contextmanager
    def _start(self, pod, spec, volumes, changes, isolation):
        assert spec["securityContext"]["readOnlyRootFilesystem"]
        environment = self._build_environment(pod, spec) | changes
        command = [
            re.sub(r"\$\((\w+)\)", lambda variables: environment[variables[1]], word)
            for word in [*spec["command"], *spec.get("args", ())]
        ]
        mounts = {"/etc/resolv.conf": "/etc/resolv.conf", "/etc/hosts": "/etc/hosts"}
        sandbox = [require_program("bwrap"), "--bind", self._image.root, "/", *isolation]
        sandbox += [word for pair in mounts.items() for word in ("--ro-bind", *pair)]
        for mount in spec["volumeMounts"]:
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            sandbox += [kind, volumes[mount["name"]], mount["mountPath"]]
        sandbox += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/"]
        sandbox += ["--unshare-pid", "--as-pid-1", "--chdir", self._image.config["WorkingDir"]]
        user = pod["spec"]["securityContext"]
        sandbox += ["setpriv", f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}"]
        sandbox += ["--clear-groups", "--inh-caps=-all", "--bounding-set=-all", "--pdeathsig=KILL"]
        with tempfile.NamedTemporaryFile() as log:
            process_options = {
                "env": environment,
                "stdin": subprocess.DEVNULL,
                "stdout": log,
                "stderr": log,
            }
            process = subprocess.Popen([*sandbox, *command], **process_options)
            try:
                yield Container(process, Path(log.name))
            finally:
                # Killing the sandbox alone can leave its container running.
                with suppress(psutil.NoSuchProcess):
                    for child in psutil.Process(process.pid).children():
                        child.kill()
                process.kill()
                process.wait()
