"""The C++ client, fetched from a git URL and built with nothing that only the programs need."""

import pathlib
import shutil
import tempfile
import unittest

import snippets
from snippets import BUILD, SOURCE, run

ONLY_FOR_PROGRAMS = ["CLI11", "GTest", "SQLite3", "hwy", "nlohmann_json", "prometheus-cpp",
                     "spdlog"]

# Only to save time: nearly all of it would go on reading gRPC's headers again for each file.
QUICKLY = """
    set_target_properties(nearfield_client nearfield_proto PROPERTIES CXX_COMPILER_LAUNCHER "")
    target_precompile_headers(nearfield_proto PRIVATE
      <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h>
      <google/protobuf/wire_format.h>)
    target_precompile_headers(nearfield_client PRIVATE
      <grpcpp/grpcpp.h> <nearfield/v1/service.grpc.pb.h> <nearfield/client.h>)
"""


class FetchContent(unittest.TestCase):
    def test_the_readmes_cpp_example(self):
        folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        # A repository of its own has the changes that are not committed yet, and lacks the server.
        repository = folder / "nearfield"
        for part in ["client/cpp", "proto"]:
            shutil.copytree(SOURCE / part, repository / part)
        shutil.copy(SOURCE / "CMakeLists.txt", repository)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost",
               "-c", "commit.gpgsign=false"]
        run(*git, "init", "--initial-branch", "main")
        run(*git, "add", ".")
        run(*git, "commit", "--message", "The client")

        project = snippets.snippet("docs/install.md", "cmake", holding="FetchContent")
        snippets.check_cpp_example(
            self, BUILD / "bin", folder / "game", project + QUICKLY,
            f"-DNEARFIELD_URL={repository.as_uri()}", "-DCMAKE_BUILD_TYPE=None",
            *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ONLY_FOR_PROGRAMS))

        run(snippets.CMAKE, "--install", folder / "game/build", "--prefix", folder / "prefix")
        self.assertEqual(list((folder / "prefix").rglob("*")), [])
