# shellcheck shell=bash
# Sourced by the scripts beside it: enters the extension's folder, with Node.js and the packages ready.
# shellcheck source-path=SCRIPTDIR
. "$(dirname -- "${BASH_SOURCE[0]}")/../../setup/common.sh"

node=$("$setup/tool" node)
cd "$repo/editors/vscode" || exit
export PATH=$PWD/node_modules/.bin:${node%/*}:$PATH

# A subshell, so that the lock is let go as soon as the packages are there.
(
    lock "$repo/target/vscode/packages"
    if ! cmp -s package-lock.json node_modules/.installed; then
        say "Installing the extension's npm packages"
        npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
        cp package-lock.json node_modules/.installed
    fi
)
