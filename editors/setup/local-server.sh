# shellcheck shell=bash
# Sourced after common.sh by the scripts that run a small local model.
# shellcheck disable=SC2034,SC2154 # common.sh sets `setup` and `repo`, and the caller reads `server_url`

server_pid='' server_url=''

# stop PID: ends a child, if there is one.
stop() {
    [ -n "$1" ] || return 0
    kill "$1" 2>/dev/null || return 0
    # A server can put off SIGTERM until it has finished a reply.
    for _ in {1..100}; do
        kill -0 "$1" 2>/dev/null || return 0
        sleep 0.1
    done
    kill -KILL "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# start_ollama MODEL LOG: sets `server_pid` and `server_url`. The caller must `stop` it on exit.
start_ollama() {
    local gguf ollama home=$repo/target/models/ollama
    gguf=$("$setup/local-model" "$1")
    ollama=$("$setup/tool" ollama)
    choose_url
    mkdir -p "$home"
    # Neither the user's own models nor their OLLAMA_ variables are involved.
    local command=(env -i HOME="$home" OLLAMA_HOST="$server_url" OLLAMA_NO_CLOUD=1 "$ollama")

    say "Starting Ollama at $server_url"
    "${command[@]}" serve >"$2" 2>&1 </dev/null &
    server_pid=$!
    await_server /api/version "$2"
    (import_model "$1" "$gguf" "$home/$1.Modelfile" "${command[@]}")
}

# with_ollama MODEL LOG COMMAND...: runs COMMAND with `--local-url URL`, and stops the server on exit.
with_ollama() {
    local model=$1 log=$2 status=0
    shift 2
    command_pid=
    # A second Ctrl-C must not leave the model running.
    trap 'trap "" HUP INT TERM PIPE; stop "$command_pid"; stop "$server_pid"' EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
    mkdir -p "${log%/*}"
    start_ollama "$model" "$log"
    # In the background, because bash holds back traps while a foreground command runs.
    "$@" --local-url "$server_url" &
    command_pid=$!
    wait "$command_pid" || status=$?
    command_pid=
    return "$status"
}

# import_model NAME GGUF MODELFILE OLLAMA...: does nothing if MODELFILE shows that it has been done.
import_model() {
    local name=$1 gguf=$2 modelfile=$3 text report copy
    shift 3
    text=$(
        echo "FROM ../${gguf##*/}"
        [ -z "${PAIRLS_LOCAL_THREADS:-}" ] || echo "PARAMETER num_thread $PAIRLS_LOCAL_THREADS"
        cat "$setup/$name.Modelfile"
    )
    lock "$modelfile"
    [ "$(cat "$modelfile" 2>/dev/null)" != "$text" ] || return 0
    say "Importing $name"
    printf '%s\n' "$text" >"$modelfile.new"
    report=$("$@" create "$name" --file "$modelfile.new" 2>&1 </dev/null) ||
        die "Ollama could not import $name: ${report##*Error: }"
    mv "$modelfile.new" "$modelfile"
    # Ollama has copied the weights. A hard link gives that space back, where the disk allows one.
    copy=$("$@" show --modelfile "$name" | sed -n 's/^FROM //p')
    if [ ! "$copy" -ef "$gguf" ] && ln -f "$copy" "$gguf.link" 2>/dev/null; then
        mv "$gguf.link" "$gguf"
    fi
}

choose_url() {
    local python port
    python=$("$setup/tool" python)
    port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    server_url=http://127.0.0.1:$port
}

# await_server PATH LOG: returns once the server answers at PATH.
await_server() {
    local python deadline=$((SECONDS + 180))
    python=$("$setup/tool" python)
    until answers "$python" "$1"; do
        if ! kill -0 "$server_pid" 2>/dev/null || [ "$SECONDS" -ge "$deadline" ]; then
            tail -n 20 "$2" >&2
            die "the model's server did not start"
        fi
        sleep 0.5
    done
}

answers() {
    "$1" - "${server_url#http://}" "$2" 2>/dev/null <<'PYTHON'
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], timeout=5)
connection.request("GET", sys.argv[2])
sys.exit(connection.getresponse().status != 200)
PYTHON
}
