"""Runs clang-tidy on every core, and skips a file that has passed before with the same inputs.

Usage: tidy.py BUILD_FOLDER FILE...
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[2]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir" / "tidy"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


@functools.cache
def tool_and_settings() -> bytes:
    return run(TIDY, "--version").stdout.encode() + (ROOT / ".clang-tidy").read_bytes()


def fingerprint(command: str) -> str | None:
    """Covers the tool, its settings, the flags and every included file, but not where the clone lies."""
    words = shlex.split(command)
    output = words.index("-o")
    rule = run(*words[:output], *words[output + 2 :], "-M")
    if rule.returncode != 0:
        return None
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    digest.update(tool_and_settings())
    for included in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(Path(included).read_bytes())
    return digest.hexdigest()


def passes(build: Path, source: Path, command: str | None) -> bool:
    """For a file with no command in this build, clang-tidy borrows a neighbour's, and nothing is cached."""
    key = fingerprint(command) if command else None
    if key and (PASSED / key).exists():
        return True
    result = run(TIDY, "--quiet", "-p", build, source)
    if result.returncode != 0:
        print(result.stdout, flush=True)
    elif key:
        (PASSED / key).touch()
    return result.returncode == 0


def main() -> int:
    build, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda source: passes(build, source, commands.get(source)), sources))
    print(f"{sum(verdicts)} of {len(verdicts)} files are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
