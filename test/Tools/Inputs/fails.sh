#!/bin/sh
# Runs a command that must exit with STATUS, one error and no result. Prints the error.
# Usage: fails.sh STATUS COMMAND...
expected=$1
shift
results=$(mktemp) || exit 1
trap 'rm -f "$results"' EXIT
messages=$("$@" 2>&1 >"$results")
status=$?
printf '%s\n' "$messages"
errors=$(printf '%s\n' "$messages" | grep -c 'error:')
if [ "$status" -ne "$expected" ] || [ "$errors" -ne 1 ] || [ -s "$results" ]; then
  echo "got status $status, $errors errors and $(wc -c <"$results") bytes of results" >&2
  exit 1
fi
