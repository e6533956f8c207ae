import subprocess
import sys

from support import ROOT


def test_the_generated_stubs_match_the_proto_files(tmp_path):
    protos = sorted((ROOT / "src/smallclass/v1").glob("*.proto"))
    options = [f"-I{ROOT / 'src'}", f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *protos], check=True)
    stubs = list(tmp_path.rglob("*.py"))
    assert len(stubs) == 2 * len(protos) > 0
    for stub in stubs:
        committed = ROOT / "src" / stub.relative_to(tmp_path)
        assert committed.read_text() == stub.read_text(), "Run `make protos`."
