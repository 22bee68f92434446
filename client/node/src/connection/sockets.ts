// Lets a process end while a channel has only idle streams. grpc-js holds the process for every
// open stream, and shows its sockets to nothing but the credentials.

import type { Socket } from "node:net";
import type { ChannelCredentials } from "@grpc/grpc-js";

export class Sockets {
  readonly #open = new Set<Socket>();
  #busyStreams = 0;

  /** The same credentials, whose connections are then among these. */
  watch(credentials: ChannelCredentials): ChannelCredentials {
    const watched = Object.create(credentials) as ChannelCredentials;
    watched._createSecureConnector = (...settings) => {
      const connector = credentials._createSecureConnector(...settings);
      const connect = connector.connect.bind(connector);
      connector.connect = async (plain) => {
        const result = await connect(plain);
        this.#open.add(result.socket.once("close", () => this.#open.delete(result.socket)));
        return result;
      };
      return connector;
    };
    return watched;
  }

  /** Counts a stream that has become busy, or one that no longer is. */
  count(busy: boolean): void {
    this.#busyStreams += busy ? 1 : -1;
    if (this.#busyStreams > 1 || (this.#busyStreams === 1 && !busy)) return;
    for (const socket of this.#open) socket[busy ? "ref" : "unref"]();
  }
}
