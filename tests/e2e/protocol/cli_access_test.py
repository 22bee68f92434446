"""The command line's token and TLS flags, which are also the test of the library's TlsOptions."""

import os
import pathlib
import subprocess
import tempfile
import unittest

import harness
from certificates import Authority

TOKEN = "s3cret-0123456789"


class CommandLine(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.ours = Authority(self.folder, "ours")
        cert, key = self.ours.sign("server")
        self.tls = ["--tls-cert", cert, "--tls-key", key]

    def start(self, *flags):
        self.server = harness.Server(*flags)
        self.addCleanup(self.server.close)

    def check(self, error, *flags, **variables):
        run = subprocess.run(
            [os.path.join(os.path.dirname(harness.PROGRAM), "nearfield"), "--server",
             self.server.address, *flags, "world", "list"], env=harness.environment(variables),
            capture_output=True, text=True, check=False, timeout=harness.PATIENCE)
        self.assertEqual(run.returncode, 1 if error else 0, run.stderr)
        self.assertEqual(len(run.stderr.splitlines()), 1 if error else 0, run.stderr)
        self.assertIn(error, run.stderr)
        self.assertNotIn("s3cret", run.stderr)

    def test_tokens(self):
        (self.folder / "tokens").write_text(f"{TOKEN} read *\n")
        self.start("--tokens", self.folder / "tokens")
        self.check("", "--token", TOKEN)
        self.check("", NEARFIELD_TOKEN=TOKEN)
        self.check("--token")
        self.check("not one of this server's", "--token", TOKEN + "x", NEARFIELD_TOKEN=TOKEN)
        self.check("a line break", "--token", TOKEN + "\r")

    def test_tls(self):
        self.start(*self.tls)
        self.check("", "--tls-ca", self.ours.cert)
        self.check("", "--tls-server-name", "server.test", NEARFIELD_TLS_CA=self.ours.cert)
        self.check("", NEARFIELD_TLS="true", GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=self.ours.cert)
        self.check("--tls")
        self.check("--tls", "--tls")
        self.check("--tls", "--tls-ca", Authority(self.folder, "theirs").cert)
        self.check("--tls", "--tls-ca", self.ours.cert, "--tls-server-name", "another.test")
        self.check("No such file", "--tls-ca", self.folder / "absent")
        self.check("holds no CERTIFICATE", "--tls-ca", self.tls[-1])

    def test_mutual_tls(self):
        self.start(*self.tls, "--tls-client-ca", self.ours.cert)
        cert, key = self.ours.sign("client")
        trust = ["--tls-ca", self.ours.cert]
        self.check("", *trust, "--tls-client-cert", cert, "--tls-client-key", key)
        self.check("--tls", *trust)
        self.check("and its key", *trust, "--tls-client-cert", cert)
        self.check("--tls", *trust, "--tls-client-cert", cert, "--tls-client-key", self.tls[-1])
