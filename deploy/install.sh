#!/bin/sh
# Installs sette for a server, from the pins, into a new virtual environment with no pip in it.
set -eu
target=${1:?usage, from the root of the repository: sh deploy/install.sh FOLDER}
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
pip() { "$tools/bin/python" -m pip --quiet --disable-pip-version-check "$@"; }

python3 -m venv "$tools"
pip install --constraint requirements.txt hatchling
"$tools/bin/hatchling" build --target wheel --directory "$tools/dist"

python3 -m venv --without-pip "$target"
wheel=$(echo "$tools"/dist/*.whl)
pip --python "$target/bin/python" install --constraint requirements.txt "${wheel}[postgres]"
# It only fetches a private Redis, and a server has no business downloading programs.
pip --python "$target/bin/python" uninstall --yes py-rattler
