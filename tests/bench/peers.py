"""pairls and other coding agents, side by side against one mock model."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bench import agents, process
from bench.mock import Call, Script, call, scripted_model
from bench.report import figure, ratio_cells, verdict
from bench.setup import Bench
from harness import commit_all, table, write

TURNS = 20
BRIEF_REQUEST_BYTES = 4000


@dataclass
class Case:
    """One way to run an agent, and what each round measured."""

    agent: agents.Agent
    root: Path
    turns: int
    # Calls that come before the turns, and are not timed.
    opening: list[list[Call]] = field(default_factory=list)
    start: list[float] = field(default_factory=list)
    request: list[float] = field(default_factory=list)
    turn: list[float] = field(default_factory=list)
    memory: list[float] = field(default_factory=list)

    def run(self, script: Script, peak: process.PeakMemory | None = None) -> process.Finished:
        read = self.agent.read
        calls = [[read(self.root / f"f{turn}.py")] for turn in range(self.turns)] if read else []
        # A short run could end between two timed samples, so each request takes one too.
        script.load(self.opening + calls, lambda _: peak.sample() if peak else None)
        environment = {**self.agent.environment, "PWD": str(self.root)}
        finished = process.run(self.agent.command, self.root, environment)
        process.end_descendants()
        for turn, _ in enumerate(script.turn_times()[len(self.opening) :]):
            script.require_result(len(self.opening) + turn, f"marker_{turn}_x")
        for turn, _ in enumerate(self.opening):
            script.require_result(turn, "is running")
        return finished

    def measure_time(self, script: Script) -> None:
        started = self.run(script).started
        self.start.append(script.requests[0].arrived - started)
        self.request.append(len(script.requests[0].body))
        if script.turns:
            self.turn.append(median(script.turn_times()[len(self.opening) :]))

    def measure_memory(self, script: Script) -> None:
        peak = process.PeakMemory()
        with peak.watching():
            self.run(script, peak)
        self.memory.append(peak.bytes)

    def installed(self) -> list[float]:
        path = self.agent.installed
        files = [file for file in (path, *path.rglob("*")) if file.is_file()]
        # By inode, so that links count once.
        return [sum({file.stat().st_ino: file.stat().st_size for file in files}.values())]


def new_case(bench: Bench, agent: agents.Agent, turns: int) -> Case:
    root = bench.folder("repo")
    for number in range(TURNS):
        text = f"def f{number}(x):\n    # marker_{number}_x\n    return x + {number}\n"
        write(root / f"f{number}.py", text)
    commit_all(root)
    return Case(agent, root, turns)


def measure(bench: Bench) -> str:
    turns = min(TURNS, bench.sized(TURNS, least=2))
    with scripted_model() as script:
        url = script.url
        ours = new_case(bench, agents.pairls(bench, url), turns)
        ours_confined = new_case(bench, agents.pairls(bench, url, by_command=True), turns)
        ours_live = new_case(bench, agents.pairls(bench, url, by_command=True), turns)
        ours_live.opening = [[call("bash_run", command="sleep 600", background=True)]]
        ours_brief = new_case(bench, agents.pairls(bench, url, brief=True), 0)
        codex_confined = new_case(bench, agents.codex(bench, url, confined=True), turns)
        peers = {
            "Codex": new_case(bench, agents.codex(bench, url, confined=False), turns),
            "OpenCode": new_case(bench, agents.opencode(bench, url), turns),
        }
        if bench.with_aider:
            peers["Aider"] = new_case(bench, agents.aider(bench, url), 0)
        cases = [ours, ours_confined, ours_live, ours_brief, codex_confined, *peers.values()]
        # The first run fills a new HOME, which a user does only once.
        for case in cases:
            case.run(script)
        # The agents take turns, so that all meet the same load. Sampling memory slows a run.
        for _ in range(bench.rounds):
            for case in cases:
                case.measure_time(script)
            for case in (ours, *peers.values()):
                if case.turns:
                    case.measure_memory(script)

    def row(name: str, unit: str, most: float, *samples: list[float]) -> list[str]:
        best = min(median(peer) for peer in samples[1:] if peer)
        cells = [figure(median(agent), unit) if agent else "" for agent in samples]
        return [name, *cells, *ratio_cells(median(samples[0]), best, most)]

    shown = [ours, *peers.values()]
    confined = [ours_confined.turn, codex_confined.turn] + [[]] * (len(peers) - 1)
    requests = [ours.request, peers["Codex"].request] + [[]] * (len(peers) - 1)
    brief = median(ours_brief.request)
    brief_goal = [f"under {BRIEF_REQUEST_BYTES // 1000} KB", verdict(brief < BRIEF_REQUEST_BYTES)]
    rows = [
        row("Start to first request", "ms", 1 / 10, *(case.start for case in shown)),
        row("A turn that reads a file", "ms", 1 / 20, *(case.turn for case in shown)),
        row("A turn that runs a confined command", "ms", 1 / 5, *confined),
        row("The same, in a live shadow", "ms", 1 / 10, ours_live.turn, *confined[1:]),
        row(f"Peak memory over {turns} turns", "MiB", 1 / 8, *(case.memory for case in shown)),
        row("First request, full tool docs, against Codex", "KB", 2 / 5, *requests),
        ["First request, brief tool docs", figure(brief, "KB"), *[""] * len(shown), *brief_goal],
        row("Installed size", "MiB", 1 / 10, *(case.installed() for case in shown)),
    ]
    header = ["Measure", "pairls", *peers, "Ratio to the best peer", "Goal", "Holds"]
    return table(header, rows)
