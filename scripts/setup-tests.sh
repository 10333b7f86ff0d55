#!/bin/sh
# Installs what only the tests use. A test whose tool is missing is skipped, and says so.
set -eu
cd "$(dirname "$0")/.."
. scripts/system-packages.sh

if [ "$(uname -sm)" = "Linux x86_64" ] && ! { command -v qemu-aarch64 && command -v aarch64-linux-gnu-g++; } >/dev/null; then
  debian_install qemu-user g++-aarch64-linux-gnu || echo "No qemu-user or Arm compiler: the NEON tests will be skipped." >&2
fi

# Python writes and reads files independently of us. stemkit itself does not need it.
if [ -z "${STEMKIT_PYTHON:-}" ] && ! cmp -s test/python/requirements.txt .tools/python/requirements.txt; then
  echo "Installing the Python packages that the tests compare with into .tools/python"
  if python3 -m venv .tools/python && .tools/python/bin/pip install -q -r test/python/requirements.txt; then
    cp test/python/requirements.txt .tools/python/
  else
    echo "No Python environment: the tests that compare with it will be skipped." >&2
  fi
fi
