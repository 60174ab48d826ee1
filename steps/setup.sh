#!/usr/bin/env bash
# Create .venv from the pinned lists. Does nothing once that is done, and finishes an interrupted
# installation.
#
# Usage: steps/setup.sh [requirements-dev.txt]
#   PYTHON=python3.12   the interpreter to build on (3.11 or later)
#   DIAR_VENV=DIR       another place for the environment
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
. "$root/steps/engine/parse_options.sh"
parse_options "" "$@"
venv=${DIAR_VENV:-$root/.venv}

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

create_venv() {
  local python
  for python in ${PYTHON:+"$PYTHON"} python3 python3.11 python3.12 python3.13 python3.14; do
    if is_recent "$python"; then
      "$python" -m venv "$venv" || die "$python cannot create $venv (Debian: install python3-venv)"
      return
    fi
    [ -z "${PYTHON:-}" ] || break
  done
  die "needs Python 3.11 or later; name it with PYTHON=/path/to/python"
}

for list in requirements.txt ${rest[@]+"${rest[@]}"}; do
  # A copy of the list is the last thing written, so it proves a whole installation.
  if [ -x "$venv/bin/python" ] && cmp -s "$root/$list" "$venv/$list"; then continue; fi
  echo "Installing $list into $venv, once. This takes a few minutes." >&2
  "$venv/bin/python" -m pip --version >/dev/null 2>&1 || create_venv
  # pip trusts a package that it was killed while unpacking, so after a kill all are unpacked again.
  again=
  [ ! -e "$venv/$list.unfinished" ] || again=--force-reinstall
  touch "$venv/$list.unfinished"
  "$venv/bin/python" -m pip install --disable-pip-version-check --quiet $again -r "$root/$list" >&2 ||
    die "pip could not install $list; run the same command again to resume"
  cp "$root/$list" "$venv/$list.unfinished"
  mv "$venv/$list.unfinished" "$venv/$list"
done
