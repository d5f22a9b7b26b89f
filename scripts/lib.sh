# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout and installs what they need.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1
target=${CARGO_TARGET_DIR:-$PWD/target}

# Takes DEBIAN_PACKAGE:HOMEBREW_FORMULA:COMMAND. With no COMMAND, the package manager is asked.
need() {
  local missing=() entry debian homebrew command
  for entry in "$@"; do
    IFS=: read -r debian homebrew command <<<"$entry"
    if [ -n "$command" ] && command -v "$command" >/dev/null; then continue; fi
    if [ "$(uname)" = Darwin ]; then
      [ -z "$homebrew" ] || brew list "$homebrew" >/dev/null 2>&1 || missing+=("$homebrew")
    else
      dpkg-query -Wf '${Status}' "$debian" 2>/dev/null | grep -q 'ok installed' || missing+=("$debian")
    fi
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  if [ "$(uname)" = Darwin ]; then
    brew install "${missing[@]}" >&2
  else
    local root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || root=(sudo "${root[@]}")
    "${root[@]}" apt-get update -qq >&2
    "${root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
}

need_basics() {
  need build-essential::cc ca-certificates:: ffmpeg:ffmpeg:ffmpeg espeak-ng:espeak-ng:espeak-ng
}

need_python() {
  python3 -c 'import ensurepip' 2>/dev/null || need python3-venv:python:
}

build_release() {
  cargo build --release --locked >&2
  ralphy=$target/release/ralphy
}

# Installs Python packages into a virtual environment named $1, under the build folder.
python_tools() {
  local dir=$target/tools/$1
  shift
  need_python
  [ -x "$dir/bin/pip" ] || python3 -m venv "$dir"
  "$dir/bin/pip" install --quiet "$@" >&2
}

# Installs conda-forge packages into an environment named $1, under the build folder, and puts it at the end of PATH.
# Fails if there is no conda client.
conda_tools() {
  local dir=$target/tools/$1 conda
  shift
  if [ ! -d "$dir/bin" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    "$conda" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" >&2 || exit
  fi
  export PATH=$PATH:$dir/bin
}

export ralphy
