# Sourced by the set-up scripts. Debian packages are installed only where that needs no password.
debian_install() {
  command -v apt-get >/dev/null || return 1
  as_root=
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    as_root="sudo -n"
  fi
  echo "Installing $*"
  $as_root apt-get update -qq >/dev/null || true
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# conda_install NAME PACKAGE...: from conda-forge into .tools/NAME, with whichever installer is here.
conda_install() {
  prefix="$PWD/.tools/$1"
  shift
  if [ -d "$prefix/conda-meta" ]; then action=install; else action=create; fi
  for conda in micromamba mamba conda; do
    command -v "$conda" >/dev/null || continue
    echo "Installing $* into $prefix"
    "$conda" "$action" -q -y -p "$prefix" --override-channels -c conda-forge "$@" >/dev/null && return
  done
  return 1
}
