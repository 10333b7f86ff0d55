#!/bin/sh
# Installs what is missing (Bun, packages, libdeflate, wgpu-native), builds the native library, and puts the
# command in .tools/bin.
set -eu
cd "$(dirname "$0")/.."
. scripts/system-packages.sh
PATH="$PWD/.tools/bin:$PATH"

# Bun 1.4.0 signs its arm64 executables wrongly, and macOS 27 kills them.
if ! bun -e 'process.exit(Bun.semver.order(Bun.version, "1.4.1") < 0 ? 1 : 0)' 2>/dev/null; then
  command -v npm >/dev/null || { echo "Install Bun 1.4.1 or later, or Node with npm, first." >&2; exit 1; }
  echo "Installing Bun into .tools/"
  mkdir -p .tools/bin .tools/bun
  # The program itself comes in a package for this platform, so no install script is needed.
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/bun bun@1
  for program in "$PWD"/.tools/bun/node_modules/@oven/*/bin/bun; do
    if "$program" --version >/dev/null 2>&1; then ln -sf "$program" .tools/bin/bun; fi
  done
  hash -r
fi

bun install --frozen-lockfile --silent
mkdir -p .tools/bin
ln -sf ../../bin/stemkit.js .tools/bin/stemkit

if command -v dpkg >/dev/null; then
  dpkg -s libdeflate0 >/dev/null 2>&1 || debian_install libdeflate0
elif command -v brew >/dev/null; then
  brew list libdeflate >/dev/null 2>&1 || brew install libdeflate
fi || echo "libdeflate could not be installed, so gzip will be read more slowly." >&2

if ! bun -e 'process.exit((await import("./ffi/wgpu.ts")).findWgpu() ? 0 : 1)'; then
  if [ "$(uname -s)" = Linux ]; then loader=libvulkan-loader; else loader=; fi
  conda_install wgpu wgpu-native=27 $loader ||
    echo "wgpu-native was not installed (it needs micromamba, mamba or conda), so --backend webgpu is off." >&2
fi

bun -e 'await (await import("./ffi/native.ts")).loadNative()'
