"""A test case with a real server, and a client of it."""

import os
import pathlib
import subprocess
import sys
import unittest

import local_cluster

import nearfield

SOURCE = pathlib.Path(__file__).resolve().parents[3]
PROGRAM = pathlib.Path(os.environ["SERVER_PROGRAM"])
PATIENCE = 60  # Seconds. Only a test that fails waits this long.


class Served(unittest.TestCase):
    def setUp(self):
        self.server = self.enterContext(local_cluster.Node(PROGRAM, ["--in-memory"]))
        self.server.start()
        self.client = self.enterContext(nearfield.Client(self.server.address))

    def run_script(self, script, quiet=True):
        """What it prints. It must succeed, and if `quiet`, with nothing on standard error."""
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c",
             script.replace(nearfield.DEFAULT_ADDRESS, self.server.address)],
            capture_output=True, text=True, timeout=PATIENCE, env=local_cluster.plain_environment())
        self.assertEqual(done.returncode, 0, done.stderr)
        if quiet:
            self.assertEqual(done.stderr, "")
        return done.stdout
