"""A server whose file system really is full: a small one, mounted for that server alone."""

import os
import pathlib
import subprocess
import tempfile

import grpc
import harness
from harness import points


class FullDisk(harness.OwnServerTest):
    def test_errors_name_it_queries_go_on_and_saving_resumes(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        mounted = ("unshare", "--map-root-user", "--mount", "sh", "-c",
                   'mount -t tmpfs -o size=4m none "$0" && exec "$@"', folder)
        if subprocess.run([*mounted, "true"], capture_output=True).returncode != 0:
            self.skipTest("this user may not mount a file system")
        self.start("--data-dir", folder, wrapper=mounted)
        disk = pathlib.Path(f"/proc/{self.server.process.pid}/root{os.path.realpath(folder)}")
        world = self.create()
        self.update(world, points([1]))

        with self.assertRaisesRegex(OSError, "No space left"):
            (disk / "filler").write_bytes(bytes(4 * harness.MIB))
        with self.assertRaisesRegex(grpc.RpcError, "the disk is full"):
            self.update(world, points(range(2, 1000)))
        self.assertEqual(self.ids_in(world), list(range(1, 1000)))

        (disk / "filler").unlink()
        harness.wait_until(lambda: not self.info(world).store_error, "saving resumes")
        # The file system ends with the server, so what a crash would leave is copied out first.
        for file in disk.iterdir():
            pathlib.Path(folder, file.name).write_bytes(file.read_bytes())
        self.server.close()
        self.start("--data-dir", folder)
        self.assertEqual(self.ids_in(world), list(range(1, 1000)))
