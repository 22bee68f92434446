// The check of a server's name, which the client makes itself when the name is an IP address.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { connect, failure, startServer } from "./harness.mjs";

/** Returns a way to ask the health of a server whose certificate has only that name. */
async function serverNamed(t, name) {
  const folder = mkdtempSync(join(tmpdir(), "nearfield-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const [caFile, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  execFileSync("openssl", [
    "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
    "-subj", "/O=Tests", "-addext", `subjectAltName=${name}`, "-out", caFile, "-keyout", key,
  ], { stdio: "pipe" });
  const { address } = await startServer(t, "--tls-cert", caFile, "--tls-key", key);
  return (serverName) => connect(t, address, { tls: { caFile, serverName } }).health();
}

test("a certificate must have the IP address dialed, and Node gives no warning", async (t) => {
  const warnings = [];
  process.on("warning", (warning) => warnings.push(warning.message));
  const mismatch = failure("UNAVAILABLE", /127\.0\.0\.\d is not in the cert's list/);

  const right = await serverNamed(t, "IP:127.0.0.1");
  await right();
  await assert.rejects(right("127.0.0.2"), mismatch);
  // This is the name that the handshake carries in place of an address.
  const wrong = await serverNamed(t, "DNS:unnamed.invalid,IP:127.0.0.2");
  await assert.rejects(wrong(), mismatch);
  await wrong("127.0.0.2");
  assert.deepEqual(warnings, []);
});
