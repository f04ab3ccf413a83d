#!/usr/bin/env bash
# Judge a change to a folder of policies: check-policies.sh BASE_COMMIT FOLDER [DECISION_LOG]
#
# It fails if the folder has a warning or a failing test, or may allow a call that the base denies.
# Set FAIL_ON to "" once a reviewer has agreed to that.
set -euo pipefail
base=$1 folder=$2 log=${3:-}
fail_on=${FAIL_ON-looser}

old=$(mktemp -d)
trap 'rm -r "$old"' EXIT
git archive "$base" -- "$folder" | tar -x -C "$old"

nova-admission check "$folder" --strict --format "${CHECK_FORMAT:-text}"
nova-admission test "$folder" --require-coverage
if [[ -n $log ]]; then
    nova-admission replay "$log" --policies "$folder"
fi
nova-admission diff "$old/$folder" "$folder" ${fail_on:+--fail-on "$fail_on"}
