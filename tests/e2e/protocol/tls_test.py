"""TLS and mutual TLS, with certificates that are replaced while the server runs."""

import os
import subprocess
import tempfile
import threading
import time
import unittest

import grpc
import harness
from certificates import Authority
from harness import PATIENCE, Code
from nearfield.v1.service_pb2_grpc import NearfieldServiceStub
from nearfield.v1.worlds_pb2 import ListWorldsRequest


def code_of(stub):
    try:
        stub.ListWorlds(ListWorldsRequest(), PATIENCE)
        return Code.OK
    except grpc.RpcError as error:
        return error.code()


class Tls(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.ours, self.theirs = Authority(folder, "ours"), Authority(folder, "theirs")
        self.cert, self.key = self.ours.sign("server")

    def start(self, *flags):
        self.server = harness.Server("--tls-cert", self.cert, "--tls-key", self.key, *flags)
        self.addCleanup(self.server.close)

    def connect(self, trusted, identity=()):
        credentials = grpc.ssl_channel_credentials(
            trusted.cert.read_bytes(), *(file.read_bytes() for file in reversed(identity)))
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        channel = grpc.secure_channel(self.server.address, credentials, options)
        return NearfieldServiceStub(self.enterContext(channel))

    def test_only_tls_is_spoken(self):
        self.start()
        self.assertEqual(code_of(self.connect(self.ours)), Code.OK)
        self.assertEqual(code_of(self.connect(self.theirs)), Code.UNAVAILABLE)
        self.assertEqual(code_of(self.server.stub), Code.UNAVAILABLE)

    def test_a_client_needs_a_certificate_from_the_authority_named(self):
        self.start("--tls-client-ca", self.ours.cert)
        for identity, code in [(self.ours.sign("a"), Code.OK), ((), Code.UNAVAILABLE),
                               (self.theirs.sign("a"), Code.UNAVAILABLE)]:
            self.assertEqual(code_of(self.connect(self.ours, identity)), code)

    def test_a_certificate_does_not_stand_in_for_a_token(self):
        tokens = self.cert.with_name("tokens")
        tokens.write_text("0123456789abcdef admin *\n")
        self.start("--tls-client-ca", self.ours.cert, "--tokens", tokens)
        self.assertEqual(code_of(self.connect(self.ours, self.ours.sign("a"))),
                         Code.UNAUTHENTICATED)

    def test_a_new_certificate_is_taken_up_and_connections_go_on(self):
        self.start()
        old = self.connect(self.ours)
        self.assertEqual(code_of(old), Code.OK)
        cert, key = self.theirs.sign("server")
        key.replace(self.key)
        harness.wait_until(lambda: "is not the key of --tls-cert" in self.server.log(),
                           "the server has read a key that does not match its certificate")
        cert.replace(self.cert)
        harness.wait_until(lambda: code_of(self.connect(self.theirs)) == Code.OK,
                           "the new certificate is served")
        self.assertEqual(code_of(old), Code.OK)

    def test_a_file_that_goes_bad_is_named_and_the_earlier_ones_stay(self):
        self.start()
        for spoil, cause in [(lambda: self.cert.write_text("?"), "is not a certificate chain"),
                             (self.key.unlink, "cannot read --tls-key")]:
            spoil()
            harness.wait_until(lambda: cause in self.server.log(), cause)
        time.sleep(1.5)  # gRPC looks at its files once a second.
        self.assertIn("the earlier TLS files stay", self.server.log())
        self.assertEqual(code_of(self.connect(self.ours)), Code.OK)

    def test_a_list_of_revocations_is_no_authority(self):
        folder = self.cert.parent
        (folder / "index").touch()
        (folder / "ca.cnf").write_text("[ca]\ndefault_ca = own\n[own]\ndatabase = index\n")
        subprocess.run(["openssl", "ca", "-gencrl", "-config", "ca.cnf", "-cert", self.cert,
                        "-keyfile", self.key, "-md", "sha256", "-crldays", "1", "-out", "crl"],
                       cwd=folder, check=True, capture_output=True)
        with self.assertRaisesRegex(AssertionError, "--tls-client-ca .* is not a list"):
            self.start("--tls-client-ca", folder / "crl")

    def test_a_new_client_authority_is_taken_up_though_the_key_came_from_a_pipe(self):
        key, self.key = self.key.read_bytes(), self.key.with_name("pipe")
        os.mkfifo(self.key)
        threading.Thread(target=self.key.write_bytes, args=[key], daemon=True).start()
        trusted = self.cert.with_name("trusted")
        trusted.write_bytes(self.ours.cert.read_bytes())
        self.start("--tls-client-ca", trusted)
        old, new = self.ours.sign("a"), self.theirs.sign("a")
        self.theirs.cert.replace(trusted)
        harness.wait_until(lambda: code_of(self.connect(self.ours, new)) == Code.OK,
                           "the new authority is trusted")
        self.assertEqual(code_of(self.connect(self.ours, old)), Code.UNAVAILABLE)

    def test_a_bad_file_keeps_the_server_from_starting(self):
        cert, key = self.cert, self.key
        for self.cert, self.key, flags, phrase in [
                (key, key, [], "--tls-cert .* is not a certificate"),
                (cert, cert, [], "--tls-key .* is not the key"),
                (cert, self.ours.sign("a")[1], [], "--tls-key .* is not the key"),
                (cert, key.with_name("absent"), [], "cannot read --tls-key .*: No such file"),
                (cert, key, ["--tls-client-ca", key], "--tls-client-ca .* is not a list")]:
            with self.assertRaisesRegex(AssertionError, phrase):
                self.start(*flags)
