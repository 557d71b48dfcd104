# shellcheck shell=bash
# Sourced by the scripts in editors/. They keep to bash 3.2, which macOS ships.

repo=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034 # read by the scripts that source this file
setup=$repo/editors/setup

# Messages go to stderr because callers capture stdout.
say() { printf '%s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

# Holds PATH.lock until this script exits, so that two runs never build PATH at once.
# A symlink is made atomically and can name its owner; flock is missing on macOS.
lock() {
    local owner told=
    mkdir -p "$(dirname -- "$1")"
    [ -w "$(dirname -- "$1")" ] || die "cannot write to $(dirname -- "$1")"
    until ln -s "$$" "$1.lock" 2>/dev/null; do
        owner=$(readlink "$1.lock") || [ ! -e "$1.lock" ] || die "remove $1.lock and try again"
        if [ -n "$owner" ] && ! kill -0 "$owner" 2>/dev/null; then
            rm -f "$1.lock"
            continue
        fi
        [ -n "$told" ] || say "Waiting for process $owner, which holds $1.lock"
        told=1
        sleep 1
    done
    held_locks+=("$1.lock")
    trap 'rm -f "${held_locks[@]}"' EXIT
}
held_locks=()
