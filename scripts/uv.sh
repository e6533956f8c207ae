#!/bin/sh
# Run uv. If it is not on PATH, install it into .uv/ with any Python 3.
set -eu
if command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1; then
  exec uv "$@"
fi
bootstrap_directory="$(cd "$(dirname "$0")/.." && pwd)/.uv"
# Run from /, because a pyenv shim fails where .python-version names a version that it lacks.
[ -x "$bootstrap_directory/bin/uv" ] || (
  cd / && python3 -m venv --clear "$bootstrap_directory" &&
    "$bootstrap_directory/bin/python" -m pip install --quiet uv
) >&2 || {
  echo "uv is not on PATH and could not be installed with python3." \
    "Install uv (https://docs.astral.sh/uv/), or Python 3 with its venv module." >&2
  exit 1
}
exec "$bootstrap_directory/bin/uv" "$@"
