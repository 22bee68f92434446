"""Tokens, TLS and client certificates."""

import pathlib
import secrets
import tempfile

from model import put
from scenario import Scenario, World, certificates


class Access(Scenario):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check_everything_works(self):
        world = self.create()
        world.writer().apply(put([1]))
        views = world.views(on_request=True)
        views.put_view(view="1", range={"circle": [0, 0, 1]})
        self.assertEqual(len(views.catch_up()[-1]["events"]), 1)
        self.assertEqual(world.ids(), ["1"])
        return world

    def start_with_tls(self, *flags):
        self.authority = certificates.Authority(self.folder, "ours")
        cert, key = self.authority.sign("server")
        self.start("--in-memory", "--tls-cert", cert, "--tls-key", key, *flags)
        return {"ca_file": str(self.authority.cert)}

    def test_tokens_go_with_every_call_and_a_refusal_is_not_retried(self):
        admin, reader = secrets.token_hex(16), secrets.token_hex(16)
        (self.folder / "tokens").write_text(f"{admin} admin *\n{reader} read *\n")
        tls = self.start_with_tls("--tokens", self.folder / "tokens")
        self.connect(tls=tls, token=admin)
        world = World(**self.check_everything_works().fields)

        writes = [self.create, world.writer, lambda: world.apply(put([2]))]
        for token in ({}, {"token": secrets.token_hex(16)}):
            self.connect(tls=tls, **token)
            self.client.health()
            for call in (*writes, world.ids, lambda: world.views().catch_up()):
                with self.assertFails("UNAUTHENTICATED"):
                    call()
        self.connect(tls=tls, token=reader)
        for call in writes:
            with self.assertFails("PERMISSION_DENIED"):
                call()
        self.assertEqual(world.ids(), ["1"])

    def test_the_server_must_prove_its_name(self):
        tls = self.start_with_tls()
        self.connect(tls=tls | {"server_name": "server.test"})
        self.check_everything_works()
        stranger = str(certificates.Authority(self.folder, "theirs").cert)
        for options in ({}, {"tls": {"ca_file": stranger}},
                        {"tls": tls | {"server_name": "other.test"}}):
            self.connect(**options)
            with self.subTest(options), self.assertFails("UNAVAILABLE"):
                self.client.health()

    def test_client_certificates(self):
        clients = certificates.Authority(self.folder, "clients")
        tls = self.start_with_tls("--tls-client-ca", clients.cert)

        def signed_by(authority):
            cert, key = authority.sign("client")
            return tls | {"client_cert_file": str(cert), "client_key_file": str(key)}

        self.connect(tls=signed_by(clients))
        self.check_everything_works()
        for options in (tls, signed_by(self.authority)):
            self.connect(tls=options)
            with self.assertFails("UNAVAILABLE"):
                self.client.health()

    def test_bad_options_are_named(self):
        self.start("--in-memory")
        for options, phrase in (({"tls": {"ca_file": str(self.folder / "no.pem")}}, "no.pem"),
                                ({"token": "two\nlines-of-a-token"}, "token")):
            with self.subTest(phrase), self.assertFails("INVALID_ARGUMENT", phrase):
                self.connect(**options)
                self.client.health()
