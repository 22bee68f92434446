"""Files that do not fit in the memory that the command allows itself."""

import os
import random
import subprocess

import harness
from command_line import FilesTest, collection, feature, point


class LargeFiles(FilesTest):
    def peak_memory(self, command, pieces):
        """The most that the command has held once it has read nearly all of `pieces`, in MiB."""
        world = self.new_name()
        with subprocess.Popen(self.command(command, world, "-"), stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, env=harness.environment()) as process:
            for piece in pieces:
                process.stdin.write(piece.encode())
            process.stdin.flush()
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            said = process.communicate(timeout=240)[0].decode()
        self.assertEqual(process.returncode, 0)
        return peak / 1024, said

    def assertStreams(self, command, pieces, summary):
        small, _ = self.peak_memory(command, pieces(100))
        large, said = self.peak_memory(command, pieces(16_000))
        self.assertIn(summary, said)
        self.assertLess(large - small, 20)

    def test_64_mb_of_geojson_on_one_line_is_streamed(self):
        one = collection(feature({"type": "Point", "coordinates": [1, 2]}, {"data": "d" * 4000}))
        start, item = one[:-2].split("[", 1)
        self.assertStreams("import", lambda rows: [start, "[", *[item + ","] * rows, item, "]}"],
                           "imported 16001 entities")

    def test_64_mb_of_frames_is_streamed(self):
        def pieces(rows):
            yield "frame,id,x,y,data\n"
            yield from (f"{row // 10},{row % 10},1,2,{'d' * 4000}\n" for row in range(rows))
        self.assertStreams("replay", pieces, "replayed 1600 frames, ending with 10 entities")

    def test_shuffled_frames_come_back_from_disk_in_order(self):
        chance = random.Random(1)
        rows = [(frame, id, f"{frame}:{id}" + "d" * chance.randrange(4000))
                for frame in range(100) for id in chance.sample(range(80), 40)]
        chance.shuffle(rows)
        file = "frame,id,x,y,data\n" + "".join(f"{f},{id},{f},{id},{d}\n" for f, id, d in rows)
        for until in [0, 57, 99]:
            self.assertEqual(self.imported(file, "--until", str(until), command="replay"),
                             [point(id, f, id, data=d) for f, id, d in sorted(rows) if f == until])

    def test_the_temporary_file_leaves_nothing_and_its_failure_is_named(self):
        file = "x,y,data\n" + f"1,2,{'d' * 4000}\n" * 2000
        folder = self.folder()
        run = self.nearfield("import", self.new_name(), "-", file=file, TMPDIR=str(folder))
        self.assertEqual((run.returncode, os.listdir(folder)), (0, []))
        run = self.nearfield("import", "never", "-", file=file, TMPDIR=str(folder / "absent"))
        self.assertEqual(run.returncode, 1)
        self.assertIn("TMPDIR", run.stderr)
