"""Source files in six languages, whose sizes and calls are spread as in real projects."""

import random
from dataclasses import dataclass
from pathlib import Path
from string import Template

from bench.workspaces import nested_path
from harness import write

VERBS = ["load", "parse", "render", "merge", "check", "store", "update", "resolve"]
NOUNS = ["order", "account", "buffer", "route", "token", "report", "session", "index"]
FUNCTION_NAME = rf"(?:{'|'.join(VERBS)})_(?:{'|'.join(NOUNS)})_\d+_\d+"


@dataclass(frozen=True)
class Language:
    extension: str
    head: str
    function: str
    tail: str = ""


def braces(signature: str, declare: str, loop: str) -> str:
    return f"""
// Adds up the $noun values over the limit, and passes the others on.
{signature} {{
    {declare} = 0;
    {loop} {{
        if (value > limit + $number) {{
            total += $first(values, value) * $number;
        }} else {{
            total -= $second(values, limit - value);
        }}
    }}
    return total;
}}
"""


PYTHON_FUNCTION = '''

def $name(values, limit):
    """Adds up the $noun values over the limit, and passes the others on."""
    total = 0
    for value in values:
        if value > limit + $number:
            total += $first(values, value) * $number
        else:
            total -= $second(values, limit - value)
    return total
'''

LANGUAGES = [
    Language("py", "import os\n\n\nclass $type:\n    limit = 0\n", PYTHON_FUNCTION),
    Language(
        "rs",
        "use std::fmt;\n\npub struct $type {\n    limit: i64,\n}\n",
        braces(
            "pub fn $name(values: &[i64], limit: i64) -> i64",
            "let mut total",
            "for &value in values",
        ),
    ),
    Language(
        "ts",
        "export interface $type {\n    limit: number;\n}\n",
        braces(
            "export function $name(values: number[], limit: number): number",
            "let total",
            "for (const value of values)",
        ),
    ),
    Language(
        "js",
        "export class $type {\n    limit = 0;\n}\n",
        braces("export function $name(values, limit)", "let total", "for (const value of values)"),
    ),
    Language(
        "go",
        "package shop\n\ntype $type struct {\n    limit int\n}\n",
        braces(
            "func $name(values []int, limit int) int", "var total", "for _, value := range values"
        ),
    ),
    Language(
        "java",
        "package shop;\n\nclass $type {\n    int limit;\n",
        braces(
            "static int $name(int[] values, int limit)", "int total", "for (int value : values)"
        ),
        "}\n",
    ),
]


def function_name(file: int, index: int) -> str:
    return f"{VERBS[(file + index) % len(VERBS)]}_{NOUNS[file % len(NOUNS)]}_{file}_{index}"


def source(file: int, count: int, chance: random.Random) -> str:
    language, noun = LANGUAGES[file % len(LANGUAGES)], NOUNS[file % len(NOUNS)]
    parts = [Template(language.head).substitute(type=f"{noun.capitalize()}{file}")]
    # Most files are short and a few are very long: the median is about 4 KB, the mean 7 KB.
    for index in range(1 + min(500, int(chance.lognormvariate(2.3, 1.0)))):
        function = Template(language.function).substitute(
            name=function_name(file, index),
            noun=noun,
            number=chance.randrange(1000),
            # A few files are called from everywhere.
            first=function_name(int(count * chance.random() ** 4), 0),
            second=function_name(file, chance.randint(0, index)),
        )
        parts.append(function)
    return "".join(parts) + language.tail


def source_files(root: Path, count: int) -> int:
    """Writes the same files every time, and returns their size in bytes."""
    chance, size = random.Random(0), 0
    for file in range(count):
        text = source(file, count, chance)
        write(root / nested_path(file, LANGUAGES[file % len(LANGUAGES)].extension), text)
        size += len(text)
    return size
