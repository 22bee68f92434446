"""Runs clang-tidy in parallel, skipping each source that has already passed as it is now.

Usage, from the top of the project: tidy.py FILE...
A header is checked through the sources that include it.

A pass leaves a stamp in ~/.cache/nearfield/tidy, named by a hash of everything the verdict depends
on. The checkout's own path is left out of the hash, so that clones share their stamps.

A new machine has no stamps. For its sake .ci/tidy-passed names a commit at which every source
passed, and a source is also skipped if nothing of the project's that it reads has changed since.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
DATABASE = ROOT / "build/compile_commands.json"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nearfield/tidy"
PASSED = ROOT / ".ci/tidy-passed"
# The compile commands are written for g++.
TIDY = ["clang-tidy-14", "--quiet", "-p=build", "--extra-arg=-Wno-unknown-warning-option"]


def read_entries() -> list[dict[str, str]]:
    """The compilation database, without generated sources, which may not exist yet."""
    return [entry for entry in json.loads(DATABASE.read_text())
            if not Path(entry["file"]).is_relative_to(DATABASE.parent)]


def read_commands() -> dict[Path, list[str]]:
    """Each source's compile commands: several, if it is built into several targets."""
    commands: dict[Path, list[str]] = {}
    for entry in read_entries():
        commands.setdefault(Path(entry["file"]), []).append(entry["command"])
    return commands


def scan_inputs() -> dict[Path, set[Path]]:
    """Each source with all that it includes. Exits if some source cannot be preprocessed."""
    scan = subprocess.run(
        ["clang-scan-deps-14", "--compilation-database=/dev/stdin", "--format=experimental-full"],
        input=json.dumps(read_entries()), text=True, stdout=subprocess.PIPE)
    if scan.returncode != 0:
        sys.exit(1)
    inputs: dict[Path, set[Path]] = {}
    for unit in json.loads(scan.stdout)["translation-units"]:
        inputs.setdefault(Path(unit["input-file"]), set()).update(map(resolve, unit["file-deps"]))
    return inputs


@functools.cache
def resolve(name: str) -> Path:
    return Path(name).resolve()


@functools.cache
def fingerprint(file: Path) -> str:
    return f"{file} {hashlib.sha256(file.read_bytes()).hexdigest()}"


@functools.cache
def settings(folder: Path) -> str:
    """The clang-tidy version, and the configuration that applies to the sources in `folder`."""
    version = subprocess.check_output([*TIDY, "--version"], text=True).splitlines()[0]
    files = [parent / ".clang-tidy" for parent in (folder, *folder.parents)]
    return " ".join([version, *TIDY, *(fingerprint(file) for file in files if file.exists())])


def stamp_for(source: Path, commands: list[str], inputs: set[Path]) -> Path:
    facts = [settings(source.parent), *commands, *map(fingerprint, inputs)]
    text = "\n".join(sorted(fact.replace(str(ROOT), "") for fact in facts))
    return STAMPS / hashlib.sha256(text.encode()).hexdigest()


def changed_since_passing() -> set[Path] | None:
    """The files that differ from the commit that passed, or None if any verdict may differ."""
    try:
        listings = [subprocess.check_output(["git", *command], text=True, stderr=subprocess.DEVNULL)
                    for command in (["diff", "-z", "--name-only", PASSED.read_text().strip(), "--"],
                                    ["ls-files", "-z", "--others", "--exclude-standard"])]
    except (OSError, subprocess.CalledProcessError):  # As in a shallow clone.
        return None
    changed = {ROOT / name for name in "".join(listings).split("\0") if name}
    if ROOT / "CMakeLists.txt" in changed or any(file.name == ".clang-tidy" for file in changed):
        return None
    if any(file.suffix == ".proto" for file in changed):
        changed.update(DATABASE.parent.rglob("*.pb.h"))
    return changed


def check(source: Path, stamp: Path) -> bool:
    name = source.relative_to(ROOT)
    tidy = subprocess.run([*TIDY, str(name)], capture_output=True, text=True)
    if tidy.returncode != 0:
        print(f"  {name} failed:\n{tidy.stdout}{tidy.stderr}", flush=True)
        return False
    print(f"  {name}", flush=True)
    stamp.touch()
    return True


def main() -> int:
    named = {ROOT / name for name in sys.argv[1:]}
    commands = read_commands()
    unbuilt = sorted(file for file in named - commands.keys() if file.suffix == ".cc")
    for file in unbuilt:
        print(f"{file.relative_to(ROOT)}: no CMake target builds this file")

    sources = {source: inputs for source, inputs in sorted(scan_inputs().items()) if inputs & named}
    changed = changed_since_passing()
    stamps = {source: stamp_for(source, commands[source], inputs)
              for source, inputs in sources.items() if changed is None or inputs & changed}
    due = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    print(f"  {len(due)} to check, {len(sources) - len(due)} unchanged since passing", flush=True)

    STAMPS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, due.keys(), due.values()))
    return 0 if all(passed) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
