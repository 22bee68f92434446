"""Certificate authorities for tests, made with the openssl command.

    cert, key = Authority(folder, "ours").sign("server")
"""

import pathlib
import subprocess


class Authority:
    def __init__(self, folder, name):
        self._prefix = pathlib.Path(folder, name)
        self.cert, self._key = self._make("authority")

    def sign(self, name):
        """The files of a certificate that is good for 127.0.0.1 and `name`.test, and of its key."""
        return self._make(name, "-CA", self.cert, "-CAkey", self._key,
                          "-addext", "basicConstraints=CA:FALSE",
                          "-addext", f"subjectAltName=IP:127.0.0.1,DNS:{name}.test")

    def _make(self, name, *options):
        cert, key = (pathlib.Path(f"{self._prefix}-{name}.{kind}") for kind in ("pem", "key"))
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", f"/CN={cert.stem}", "-out", cert, "-keyout", key, *options],
            check=True, capture_output=True)
        return cert, key
