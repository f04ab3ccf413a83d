#!/usr/bin/env bash
# Put OPA, from conda-forge, in the user's cache folder. $OPA names another copy to use instead.
set -euo pipefail

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/real-opa
[[ -n ${OPA:-} || -x $prefix/bin/opa ]] && exit
if ! command -v micromamba >/dev/null; then
    echo "setup.sh: install micromamba, or set OPA to the path of an opa 1.17 program." >&2
    exit 1
fi
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    opa=1.17.0 >/dev/null
