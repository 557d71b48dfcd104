# shellcheck shell=bash
# Sourced after common.sh by the scripts that run the small local model.
# shellcheck disable=SC2034,SC2154 # common.sh sets `setup`, and the caller reads `server_url`

server_pid='' server_url='' server_window=4096

# stop PID: ends a child, if there is one.
stop() {
    [ -n "$1" ] || return 0
    kill "$1" 2>/dev/null || return 0
    # llama-server can put off SIGTERM until it has finished a reply.
    for _ in {1..30}; do
        kill -0 "$1" 2>/dev/null || return 0
        sleep 0.1
    done
    kill -KILL "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# start_local_model LOG: sets `server_pid` and `server_url`. The caller must `stop` it on exit.
start_local_model() {
    local gguf server python port deadline log=$1
    gguf=$("$setup/local-model")
    server=$("$setup/tool" llama-server)
    python=$("$setup/tool" python)
    port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

    say "Starting the local model on port $port"
    # The model's own chat template silently drops tools. A low temperature keeps it to the task.
    "$server" --model "$gguf" --jinja --chat-template-file "$setup/smollm2-tools.jinja" \
        --host 127.0.0.1 --port "$port" --ctx-size "$server_window" --parallel 1 --temp 0.2 \
        >"$log" 2>&1 </dev/null &
    server_pid=$!

    deadline=$((SECONDS + 180))
    until is_healthy "$python" "$port"; do
        if ! kill -0 "$server_pid" 2>/dev/null || [ "$SECONDS" -ge "$deadline" ]; then
            tail -n 20 "$log" >&2
            die "llama-server did not start"
        fi
        sleep 0.5
    done
    server_url=http://127.0.0.1:$port/v1
}

is_healthy() {
    "$1" - "$2" 2>/dev/null <<'PYTHON'
import http.client, sys
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=5)
connection.request("GET", "/health")
sys.exit(connection.getresponse().status != 200)
PYTHON
}
