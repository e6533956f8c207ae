"""A real Kubernetes control plane on loopback. It has no node, so its pods stay pending."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import require_program, wait_until

from smallclass.serving.launch import reserve_port

VERSION = "1.34.3"
HOME = Path(f"/var/tmp/smallclass-kubernetes-{VERSION}")
CONTROLLERS = "deployment,replicaset,job,serviceaccount,garbagecollector"


def select_kind(objects, kind):
    return [item for item in objects if item["kind"] == kind]


def select_pods(objects, component):
    pods = select_kind(objects, "Pod")
    return [p for p in pods if p["metadata"]["labels"]["app.kubernetes.io/component"] == component]


@dataclass(frozen=True)
class Cluster:
    config: Path

    def try_kubectl(self, *arguments):
        command = [HOME / "bin/kubectl", "--kubeconfig", self.config, *arguments]
        home = {"HOME": str(self.config.parent)}
        return subprocess.run(command, env=home, capture_output=True, text=True)

    def run_kubectl(self, *arguments):
        process = self.try_kubectl(*arguments)
        assert process.returncode == 0, process.stderr
        return process.stdout

    def query_objects(self, *arguments):
        response = json.loads(self.run_kubectl(*arguments, "--output=json"))
        return response.get("items", [response])


def _install():
    if not (HOME / "complete").exists():
        packages = [f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}", "etcd"]
        create = [require_program("micromamba"), "create", "-qy", "-p", HOME, "-c", "conda-forge"]
        subprocess.run([*create, *packages], check=True)
        (HOME / "complete").touch()


def _write_config(directory, port):
    token = secrets.token_hex()
    (directory / "tokens").write_text(f"{token},tester,1,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    context = {"cluster": "test", "user": "test", "namespace": "smallclass"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": context}],
        "current-context": "test",
    }
    (directory / "config").write_text(json.dumps(config))
    return Cluster(directory / "config")


@contextmanager
def run_control_plane(directory):
    _install()
    port, *others = (reserve_port() for _ in range(3))
    store, peer = (f"http://127.0.0.1:{other}" for other in others)
    subprocess.run(
        [require_program("openssl"), "genrsa", "-out", directory / "signing.pem"], check=True
    )
    cluster = _write_config(directory, port)
    with ExitStack() as stack:

        def start_process(name, **flags):
            options = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
            log = stack.enter_context((directory / f"{name}.log").open("wb"))
            process = subprocess.Popen([HOME / "bin" / name, *options], cwd=directory, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)

        start_process(
            "etcd", listen_client_urls=store, advertise_client_urls=store, listen_peer_urls=peer
        )
        start_process(
            "kube-apiserver",
            etcd_servers=store,
            secure_port=port,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",  # it refuses a loopback address
            cert_dir=directory,
            token_auth_file="tokens",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file="signing.pem",
            service_account_signing_key_file="signing.pem",
        )
        wait_until(
            lambda: not cluster.try_kubectl("get", "--raw=/readyz").returncode, f"{directory}/*.log"
        )
        start_process(
            "kube-controller-manager",
            kubeconfig=cluster.config,
            controllers=CONTROLLERS,
            leader_elect=False,
            secure_port=0,
        )
        yield cluster
