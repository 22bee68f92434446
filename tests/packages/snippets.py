"""The fenced snippets of the manual, and ways to run them as a reader would.

    server = start_server(self)
    script = aimed_at(server, snippet("README.md", "python", holding="Client("))
    self.assertEqual(run(python, "-c", script, cwd=folder), "1 2\\n")

readme_test.py fails for a snippet of the README that no call of `snippet` in this folder asks for.
"""

import os
import pathlib
import re
import subprocess
from unittest import mock

import harness

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ["BUILD_DIR"])
CMAKE = os.environ["CMAKE_PROGRAM"]
VERSION = os.environ["VERSION"]
USUAL_ADDRESS = "127.0.0.1:7420"


def snippets(page):
    """Pairs of a language and the text in it."""
    text = (SOURCE / page).read_text(encoding="utf-8")
    return [(match[2], match[3])
            for match in re.finditer(r"^ *(```+|~~~+)(.*?)\n(.*?)^ *\1$", text, re.M | re.S)]


def snippet(page, language, holding=""):
    """The one snippet in that language that holds that text."""
    found = [text for kind, text in snippets(page) if kind == language and holding in text]
    assert len(found) == 1, f"{page} has {len(found)} {language} snippets that hold {holding!r}"
    return found[0]


def aimed_at(server, code):
    assert USUAL_ADDRESS in code, f"this does not name {USUAL_ADDRESS}:\n{code}"
    return code.replace(USUAL_ADDRESS, server.address)


def environment(variables=None):
    """A newcomer's, in which nothing of the checkout can be imported."""
    inherited = harness.environment()
    inherited.pop("PYTHONPATH", None)
    return inherited | (variables or {})


def run(*words, variables=None, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(words, env=environment(variables), text=True, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    assert done.returncode == 0, f"{words} exited with {done.returncode}:\n{done.stdout}"
    return done.stdout


def start_server(test, programs=BUILD / "bin"):
    with mock.patch.object(harness, "PROGRAM", programs / "nearfield-server"):
        server = harness.Server()
    test.addCleanup(server.close)
    return server


def check_console_example(test, programs, folder):
    """Types the README's console session in `folder`, and compares what it prints."""
    server = start_server(test, programs)
    session = snippet("README.md", "console", holding="nearfield query").splitlines(keepends=True)
    script = "".join(line[2:] for line in session if line.startswith("$ "))
    printed = run("bash", "-ec", script, cwd=folder,
                  variables={"NEARFIELD_SERVER": server.address,
                             "PATH": f"{programs}:{os.environ['PATH']}"})
    test.assertEqual(printed, "".join(line for line in session if not line.startswith("$ ")))


def check_cpp_example(test, programs, folder, cmake_lists, *flags):
    """Builds the README's C++ as main.cc of a project in `folder`, and runs it."""
    body = aimed_at(start_server(test, programs), snippet("README.md", "cpp"))
    folder.mkdir()
    (folder / "main.cc").write_text(
        f'#include <iostream>\n#include "nearfield/client.h"\nint main() {{\n{body}}}\n')
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(Game LANGUAGES CXX)\n{cmake_lists}")
    run(CMAKE, "-S", folder, "-B", folder / "build", *flags)
    run(CMAKE, "--build", folder / "build", "--parallel", "2")
    test.assertCountEqual(run(folder / "build/game").split(), ["1", "2"])
