"""The install tree and the .deb, each used from outside the checkout as the manual says."""

import os
import pathlib
import re
import shutil
import tempfile
import unittest

import snippets
from snippets import BUILD, CMAKE, SOURCE, VERSION, run

PROGRAMS = ["nearfield", "nearfield-bugs", "nearfield-server"]


class Installed:
    """What must hold of any installation, which `install` makes in a folder."""

    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.install(cls.folder)
        cls.programs = cls.prefix / "bin"

    def test_the_programs_are_there_and_know_their_version(self):
        self.assertEqual(sorted(os.listdir(self.programs)), PROGRAMS)
        for name in PROGRAMS:
            self.assertEqual(run(self.programs / name, "--version"), f"{name} {VERSION}\n")

    def test_the_readmes_console_example(self):
        snippets.check_console_example(self, self.programs, self.folder)

    def test_the_readmes_cpp_example(self):
        project = snippets.snippet("docs/install.md", "cmake", holding="find_package") + f"""
            find_package(Nearfield {VERSION} EXACT REQUIRED)
            target_link_libraries(game PRIVATE nearfield_client)
            file(COPY ${{Nearfield_PROTO_DIR}} DESTINATION .)"""
        game = self.folder / "game"
        snippets.check_cpp_example(self, self.programs, game, project,
                                   f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assertIn(f"Nearfield_DIR:PATH={self.prefix}",
                      (game / "build/CMakeCache.txt").read_text())
        run("diff", "-r", SOURCE / "proto/nearfield", game / "build/proto/nearfield")

    def test_nothing_points_back_into_the_checkout(self):
        for path in self.prefix.rglob("*.cmake"):
            self.assertNotIn(str(SOURCE), path.read_text(), path)
            self.assertNotIn(str(BUILD), path.read_text(), path)

    def test_the_demo_finds_its_programs_even_through_a_link(self):
        (self.folder / "link").symlink_to(self.programs / "nearfield")
        printed = run(self.folder / "link", "demo", "--bugs", "50", "--ticks", "3", cwd=self.folder)
        self.assertIn("checksum", printed)


class InstallTree(Installed, unittest.TestCase):
    @staticmethod
    def install(folder):
        run(CMAKE, "--install", BUILD, "--prefix", folder / "first place")
        return (folder / "first place").rename(folder / "moved")


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "this system has no dpkg-dev")
class DebianPackage(Installed, unittest.TestCase):
    @classmethod
    def install(cls, folder):
        run(pathlib.Path(CMAKE).with_name("cpack"), "-B", folder, cwd=BUILD, umask=0o077)
        cls.package, = folder.glob(f"nearfield_{VERSION}_*.deb")
        run("dpkg-deb", "--extract", cls.package, folder / "root")
        return folder / "root/usr"

    def test_it_depends_on_every_library_that_the_programs_load(self):
        depends = set(re.findall(r"(?:^|[,|] )([^ ,\n]+)",
                                 run("dpkg-deb", "--field", self.package, "Depends")))
        # A package may be depended on by another name that it provides.
        installed = run("dpkg-query", "--show", "-f", r"${binary:Package} ${Package} ${Provides}\n")
        real = [line.split()[0] for line in installed.splitlines()
                if depends.intersection(line.replace(",", "").split())]
        provided = {os.path.basename(path) for path in run("dpkg", "--listfiles", *real).split()}
        headers = run("objdump", "--private-headers", *(self.programs / name for name in PROGRAMS))
        needed = set(re.findall(r"NEEDED +(\S+)", headers))
        self.assertIn("libsqlite3.so.0", needed)
        self.assertLessEqual(needed, provided)

    def test_everyone_can_read_it_and_only_root_change_it(self):
        for line in run("dpkg-deb", "--contents", self.package).splitlines():
            self.assertRegex(line, r"^([d-]rwxr-xr-x|-rw-r--r--) root/root")
