"""A test case that runs the real `nearfield` on files, against a server of the class's own."""

import itertools
import json
import os
import pathlib
import subprocess
import tempfile

import harness

PROGRAM = os.path.join(os.path.dirname(harness.PROGRAM), "nearfield")


def point(id, x, y, **more):
    """An entity as `export --format json` prints it."""
    return {"id": str(id), "x": x, "y": y, **more}


def box(id, min_x, min_y, max_x, max_y, **more):
    return {"id": str(id), "min_x": min_x, "min_y": min_y, "max_x": max_x, "max_y": max_y, **more}


def place(id, lon, lat, **more):
    """A point on the Earth."""
    return {"id": str(id), "lon": lon, "lat": lat, **more}


def area(id, west, south, east, north):
    """A box on the Earth."""
    return {"id": str(id), "min_lon": west, "min_lat": south, "max_lon": east, "max_lat": north}


def feature(geometry, properties=None, **members):
    return {"type": "Feature", **members, "properties": properties, "geometry": geometry}


def collection(*features, **options):
    return json.dumps({"type": "FeatureCollection", "features": features}, **options)


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


class FilesTest(harness.ServerTest):
    _worlds = itertools.count()

    def new_name(self):
        return f"file-{next(self._worlds)}"

    def folder(self):
        return pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def command(self, *words):
        return [PROGRAM, "--server", self.server.address, *words]

    def nearfield(self, *words, file=b"", **variables):
        run = subprocess.run(
            self.command(*words), input=file.encode() if isinstance(file, str) else file,
            env=harness.environment(variables), capture_output=True, check=False, timeout=240)
        run.stdout, run.stderr = run.stdout.decode(), run.stderr.decode()
        return run

    def ok(self, *words, file=b""):
        """The output of a command that succeeds with nothing on standard error."""
        run = self.nearfield(*words, file=file)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return run.stdout

    def entities(self, world):
        return json.loads(self.ok("export", world, "--format", "json"))["entities"]

    def imported(self, file, *flags, command="import"):
        """The entities that `file` gives a new world."""
        world = self.new_name()
        self.ok(command, world, "-", *flags, file=file)
        return self.entities(world)

    def assertAllGive(self, expected, files, *flags):
        for file in files:
            with self.subTest(file=file):
                self.assertEqual(self.imported(file, *flags), expected)

    def assertRefused(self, causes, *flags, command="import", path="-"):
        """Each file gets one line of error that holds its cause, and creates no world."""
        world = self.new_name()
        for file, cause in causes.items():
            with self.subTest(file=file[:200]):
                run = self.nearfield(command, world, path, *flags, file=file)
                self.assertEqual((run.returncode, run.stdout, run.stderr.count("\n")), (1, "", 1))
                self.assertIn(cause, run.stderr)
        self.assertNotIn(world, self.ok("world", "list", "--format", "ids").split())
