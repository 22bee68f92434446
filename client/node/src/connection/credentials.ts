// Turns a client's TLS options and token into what gRPC takes.

import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { type ChannelCredentials, type ChannelOptions, credentials, Metadata } from "@grpc/grpc-js";
import { invalid } from "../errors.js";
import { checkFields, toText } from "../values.js";
import type { TlsOptions } from "./options.js";
import { hostOf } from "./routes.js";

// grpc-js always sends the server's name in the handshake, where an IP address may not stand: Node
// warns of that, and its later versions refuse. This is sent in its place.
const NO_NAME = "unnamed.invalid";

/** What a channel to this address is made with. */
export type Security = (address: string) => [ChannelCredentials, ChannelOptions];

function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function readPem(tls: TlsOptions, name: keyof TlsOptions, kind: string): Buffer | undefined {
  const path = toText(tls[name] ?? "", name);
  if (!path) return undefined;
  let pem;
  try {
    pem = readFileSync(path);
  } catch (error) {
    throw invalid(`cannot read ${path}: ${reason(error)}`);
  }
  if (!pem.includes(`${kind}-----`)) throw invalid(`${path} holds no ${kind} in PEM`);
  return pem;
}

export function securityFor(tls: TlsOptions | undefined): Security {
  if (tls === undefined) return () => [credentials.createInsecure(), {}];
  checkFields(tls, "tls", ["caFile", "serverName", "clientCertFile", "clientKeyFile"]);
  if (!tls.clientCertFile !== !tls.clientKeyFile) {
    throw invalid("give both a client certificate and its key, or neither");
  }
  const authorities = readPem(tls, "caFile", "CERTIFICATE");
  const certificate = readPem(tls, "clientCertFile", "CERTIFICATE");
  const key = readPem(tls, "clientKeyFile", "PRIVATE KEY");
  try {
    credentials.createSsl(authorities, key, certificate);
  } catch (error) {
    throw invalid(`the TLS files cannot be used: ${reason(error)}`);
  }
  const serverName = toText(tls.serverName ?? "", "serverName");
  return (address) => {
    const name = serverName || hostOf(address);
    return [
      credentials.createSsl(authorities, key, certificate, {
        checkServerIdentity: (_, shown) => checkServerIdentity(name, shown),
      }),
      {
        "grpc.ssl_target_name_override": isIP(name) ? NO_NAME : name,
        "grpc.default_authority": serverName || address,
      },
    ];
  };
}

export function headersFor(given: string | undefined): Metadata {
  const token = toText(given ?? "", "token");
  const headers = new Metadata();
  if (!token) return headers;
  if (!/^[!-~]+$/.test(token)) {
    throw invalid("the token holds a space, a line break or a character outside ASCII");
  }
  headers.set("authorization", `Bearer ${token}`);
  return headers;
}
