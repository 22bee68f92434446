"""A server that cannot store what import and replay send."""

import resource

import harness
from command_line import FilesTest


class FullDisk(harness.OwnServerTest, FilesTest):
    def assertGivesTheCause(self, command):
        self.start("--data-dir", self.folder())
        world = self.create()
        # Room for the writer to open, but not for the rows.
        resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))
        file = "frame,id,x,y\n" + "".join(f"1,{row},{row},0\n" for row in range(50_000))
        run = self.nearfield(command, world, "-", file=file)
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn("the server cannot store", run.stderr)
        self.assertGreater(self.info(world).entity_count, 0)

    def test_an_import_that_fills_the_disk_gives_the_cause(self):
        self.assertGivesTheCause("import")

    def test_a_replay_that_fills_the_disk_gives_the_cause(self):
        self.assertGivesTheCause("replay")
