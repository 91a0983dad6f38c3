#!/usr/bin/env bash
# Packs fairtrack and its libraries, at the versions in constraints.txt, for spark-submit --archives.
#
#   [PYTHON=/usr/bin/python3.11] [EXTRAS=networks] deploy/pack-environment.sh OUT.tar.gz [REQUIREMENT]...
#
# The archive holds no interpreter, only a link to PYTHON. Every node needs that Python at that path.
set -euo pipefail

if [[ ${1:-} != *.tar.gz ]]; then
    echo "Usage: $0 OUT.tar.gz [REQUIREMENT]..." >&2
    exit 2
fi
archive=$1
shift
project=$(cd "$(dirname "$0")/.." && pwd)
extras=${EXTRAS-networks}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Within a virtual environment, the link must lead past it: the nodes do not have it.
python=$("${PYTHON:-python3}" -c 'import os, sys; print(os.path.realpath(sys.executable))')
# uv would split a path with a space in it.
cp "$project/constraints.txt" "$work"
uv() { "$work/tools/bin/uv" --quiet --directory "$work" "$@"; }

"$python" -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet --disable-pip-version-check --constraint "$work/constraints.txt" uv
uv pip install --python tools --constraint constraints.txt venv-pack setuptools
# By way of a source archive, so that no deleted module comes back from an old build/ folder.
uv build --python "$python" --out-dir dist "$project"
wheel=("$work"/dist/*.whl)

# PySpark is left to the cluster. On Python 3.12 and later, its version 3.5 needs setuptools.
"$python" -m venv --without-pip "$work/environment"
uv pip install --python environment --compile-bytecode --constraint constraints.txt \
    "${wheel[0]}${extras:+[$extras]}" setuptools "$@"

mkdir -p "$(dirname "$archive")"
# Every executor unpacks the archive, and TensorFlow's C++ headers are 20,000 files.
"$work/tools/bin/venv-pack" --quiet --force --prefix "$work/environment" --output "$archive" \
    --compress-level 1 --exclude '*/tensorflow/include/*'
chmod a+r "$archive"
echo "Wrote $archive. Every node needs $("$python" --version) at $python."
