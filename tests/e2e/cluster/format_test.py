"""What backing up, importing and serving do to the format of a cluster's store."""

import os
import tempfile
import unittest

from harness import PROGRAM
from local_cluster import Etcd, Node, Postgres, run, start_together

VERSION = "SELECT version FROM nearfield_format"


class Format(unittest.TestCase):
    def test_only_writing_raises_it_and_a_loss_is_not_imported(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        postgres, etcd = self.enterContext(Postgres()), self.enterContext(Etcd())
        start_together([postgres, etcd])

        def program(flag, name):
            return run([PROGRAM, "--postgres", postgres.url(), flag, os.path.join(folder, name)])

        def serve():
            with Node(PROGRAM, ["--postgres", postgres.url(), "--etcd", etcd.address]) as node:
                start_together([node])

        self.assertIn("has no Nearfield tables", program("--backup-to", "none").stderr)
        self.assertEqual(postgres.sql("SELECT to_regclass('nearfield_format') IS NULL"), "t")
        serve()
        postgres.sql("UPDATE nearfield_format SET version = 1")
        self.assertEqual(program("--backup-to", "backup").returncode, 0)
        self.assertEqual(postgres.sql(VERSION), "1")
        self.assertEqual(program("--import-from", "backup").returncode, 0)
        self.assertEqual(postgres.sql(VERSION), "2")
        postgres.sql("UPDATE nearfield_format SET version = 1")
        serve()
        self.assertEqual(postgres.sql(VERSION), "2")

        os.unlink(os.path.join(folder, "backup", "worlds.sqlite"))
        self.assertIn("has lost data", program("--import-from", "backup").stderr)
