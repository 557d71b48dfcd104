"""How each agent is installed, set up for the mock model, and made to read a file."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.mock import Call, call
from bench.setup import Bench
from harness import TARGET, tool, write

PROMPT = "Read the files and say done."
TOOLS = TARGET / "tools"

CODEX_SETTINGS = """\
model = "mock"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "{sandbox}"
check_for_update_on_startup = false
web_search = "disabled"
[model_providers.mock]
name = "mock"
base_url = "{url}"
wire_api = "responses"
[analytics]
enabled = false
[feedback]
enabled = false
[otel]
exporter = "none"
trace_exporter = "none"
metrics_exporter = "none"
[features]
apps = false
plugins = false
remote_plugin = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
"""


@dataclass(frozen=True)
class Agent:
    command: list[str]
    environment: dict[str, str]
    installed: Path
    # None if it has no tool loop.
    read: Callable[[Path], Call] | None


def install(with_aider: bool) -> None:
    for name in ["node", "rg", "codex", "opencode"] + ["aider"] * with_aider:
        tool(name)


def peer_environment(bench: Bench) -> tuple[dict[str, str], Path]:
    environment = bench.environment()
    # Codex starts through Node.js, and OpenCode downloads ripgrep if it finds none.
    environment["PATH"] = f"{tool('node').parent}:{tool('rg').parent}:{environment['PATH']}"
    return environment, Path(environment["HOME"])


def pairls(bench: Bench, url: str, *, by_command: bool = False, brief: bool = False) -> Agent:
    def read(path: Path) -> Call:
        # By default, and with nobody to ask, a command runs only if it is confined.
        if by_command:
            return call("bash_run", command=f"cat {path.name}")
        return call("read_file", file_path=path.name)

    environment = bench.pairls_environment(url, {"tool_docs": "brief"} if brief else {})
    return Agent([str(bench.binary), "run", PROMPT], environment, bench.binary, read)


def codex(bench: Bench, url: str, *, confined: bool) -> Agent:
    environment, home = peer_environment(bench)
    sandbox = "workspace-write" if confined else "danger-full-access"
    write(home / ".codex/config.toml", CODEX_SETTINGS.format(sandbox=sandbox, url=url))
    return Agent(
        [str(tool("codex")), "exec", "--strict-config", PROMPT],
        environment,
        TOOLS / "codex",
        lambda path: call("exec_command", cmd=f"cat {path.name}"),
    )


def opencode(bench: Bench, url: str) -> Agent:
    environment, home = peer_environment(bench)
    program, folder = tool("opencode"), home / ".config/opencode"
    shutil.copytree(TOOLS / "opencode-plugin", folder, symlinks=True)
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url, "apiKey": "x"},
        "models": {"mock": {"limit": {"context": 200_000, "output": 8000}}},
    }
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "enabled_providers": ["mock"],
        "model": "mock/mock",
        "small_model": "mock/mock",
        "provider": {"mock": provider},
    }
    write(folder / "opencode.json", json.dumps(settings))
    for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        environment[f"OPENCODE_DISABLE_{feature}"] = "1"
    return Agent(
        [str(program), "run", PROMPT],
        environment,
        TOOLS / "opencode",
        lambda path: call("read", filePath=str(path)),
    )


def aider(bench: Bench, url: str) -> Agent:
    environment, home = peer_environment(bench)
    # Without these facts it fetches a list of models.
    facts = {
        "max_input_tokens": 200_000,
        "max_output_tokens": 8000,
        "input_cost_per_token": 0,
        "output_cost_per_token": 0,
        "litellm_provider": "openai",
        "mode": "chat",
    }
    write(home / "models.json", json.dumps({"openai/mock": facts}))
    environment.update(OPENAI_API_BASE=url, OPENAI_API_KEY="x", LITELLM_LOCAL_MODEL_COST_MAP="True")
    options = (
        "--model openai/mock --edit-format diff --map-tokens 1024 --no-analytics --no-check-update "
        "--no-show-release-notes --no-show-model-warnings --no-detect-urls --disable-playwright "
        "--no-gitignore --no-pretty --yes-always"
    )
    command = [str(tool("aider")), *options.split(), "--message", PROMPT]
    command += ["--model-metadata-file", str(home / "models.json")]
    return Agent(command, environment, TOOLS / "aider", None)
