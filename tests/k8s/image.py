"""Build a bento, and its image with buildah. Debian with conda-forge's Python is the base image."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import ROOT, require_program

CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


@dataclass(frozen=True)
class Image:
    root: Path
    config: dict


def run_command(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, (process.stdout + process.stderr)[-5000:]
    return process.stdout.strip()


def build_bento(directory, bentofile):
    ignored = shutil.ignore_patterns(".*", "models", "smallclass-demo")
    shutil.copytree(ROOT, directory / "checkout", ignore=ignored)
    options = {
        "cwd": directory / "checkout",
        "env": os.environ | {"BENTOML_HOME": str(directory / "home")},
    }
    run_command(sys.executable, "-m", "bentoml", "build", "-f", bentofile, **options)
    return next(directory.glob("home/bentos/*/*/bento.yaml")).parent


@contextmanager
def build_image(bento, storage):
    tool, bootstrap = require_program("buildah"), require_program("mmdebstrap")

    def run_buildah(*arguments):
        return run_command(
            tool, "--root", storage / "root", "--runroot", storage / "run", *arguments
        )

    try:
        base = run_buildah("from", "scratch")
        root = Path(run_buildah("mount", base))
        packages = "--include=passwd,apt"  # apt brings the C++ library that wheels need
        run_command(bootstrap, "--variant=essential", packages, "bookworm", root)
        python = f"python={(ROOT / '.python-version').read_text().strip()}"
        prefix = ["-p", root / "opt/python", "--relocate-prefix", "/opt/python", "--always-copy"]
        run_command(
            require_program("micromamba"),
            "create",
            "-qy",
            *prefix,
            "-c",
            "conda-forge",
            python,
            "pip",
        )
        # The image needs the host's CA certificates to use the same package index.
        (root / CA_BUNDLE[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ssl.get_default_verify_paths().cafile, root / CA_BUNDLE[1:])
        settings = [f"{name}={CA_BUNDLE}" for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")]
        settings += [
            f"PIP_CERT={CA_BUNDLE}",
            "PATH=/opt/python/bin:/usr/local/bin:/usr/sbin:/usr/bin",
        ]
        run_buildah("config", *(f"--env={setting}" for setting in settings), base)
        run_buildah("commit", "--rm", base, "localhost/base")
        options = ["--isolation=chroot", "--from=localhost/base", "--pull-never"]
        run_buildah(
            "build", *options, "-t", "smallclass", "-f", bento / "env/docker/Dockerfile", bento
        )
        container = run_buildah("from", "--pull-never", "localhost/smallclass")
        config = json.loads(run_buildah("inspect", container))["OCIv1"]["config"]
        yield Image(Path(run_buildah("mount", container)), config)
    finally:
        run_buildah("rm", "--all")
        run_buildah("rmi", "--all")
