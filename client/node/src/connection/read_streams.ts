// The streams that carry queries and gets. A call has one to itself, and then leaves it for the
// next, which is quicker than to open another.
//
//   const { answers, error } = await streams.ask(world, address, request, reads, patience, true);

import { canceled, malformed } from "../errors.js";
import type * as v1 from "../generated/v1.js";
import { type Ending, type Listener, type Stream, timedOut } from "./channel.js";
import type { Patience } from "./waiting.js";

const MAX_IDLE = 16;

/** How a request went. If it went well, `answers` has the chunks of each read. */
export interface Reply extends Ending {
  readonly answers?: v1.ReadChunk[][];
  /** A stream that was kept ended before the answer began, which says nothing of the request. */
  readonly stale?: boolean;
}

type Open = (world: string, listener: Listener<v1.StreamReadsResponse>) => Stream;

class ReadStream implements Listener<v1.StreamReadsResponse> {
  readonly wire: Stream;
  #kept = false;
  #reads = 0;
  #answers: v1.ReadChunk[][] = [];
  #chunks: v1.ReadChunk[] = [];
  #onReply?: (reply: Reply) => void;

  constructor(
    readonly world: string,
    readonly address: string,
    open: Open,
    readonly onGone: () => void,
  ) {
    this.wire = open(world, this);
  }

  ask(request: Uint8Array, reads: number, onReply: (reply: Reply) => void): void {
    this.#reads = reads;
    this.#onReply = onReply;
    this.wire.setIdle(false);
    this.wire.write(request);
  }

  onMessage({ chunks }: v1.StreamReadsResponse): void {
    for (const chunk of chunks) {
      if (this.#answers.length === this.#reads) throw malformed("it goes on past its end");
      this.#chunks.push(chunk);
      if (chunk.last) this.#answers.push(this.#chunks.splice(0));
    }
    if (this.#answers.length < this.#reads) return;
    this.#kept = true;
    this.wire.setIdle(true);
    this.#reply({ answers: this.#answers });
  }

  onEnd(ending: Ending): void {
    this.onGone();
    this.#reply(this.#answers.length + this.#chunks.length > 0
      ? { error: ending.error ?? malformed("it is cut short") }
      : { ...ending, stale: this.#kept && !ending.canceled });
  }

  #reply(reply: Reply): void {
    const onReply = this.#onReply;
    this.#onReply = undefined;
    this.#reads = 0;
    this.#answers = [];
    onReply?.(reply);
  }
}

export class ReadStreams {
  readonly #open: Open;
  /** The least recently used is first. */
  #idle: ReadStream[] = [];

  /** `open` goes to the address that is best for a world. */
  constructor(open: Open) {
    this.#open = open;
  }

  /** One try, at `address`, which is the best for the world now. */
  ask(
    world: string,
    address: string,
    request: Uint8Array,
    reads: number,
    { deadline, signal }: Patience,
    mayReuse: boolean,
  ): Promise<Reply> {
    const stream = (mayReuse ? this.#take(world, address) : undefined) ?? this.#add(world, address);
    const abort = (): void => stream.wire.cancel(canceled(signal));
    const timer = deadline === Infinity
      ? undefined
      : setTimeout(() => stream.wire.cancel(timedOut(address)), deadline - Date.now());
    signal?.addEventListener("abort", abort);
    return new Promise((resolve) => stream.ask(request, reads, (reply) => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      if (reply.answers && this.#idle.push(stream) > MAX_IDLE) this.#idle.shift()?.wire.endWrites();
      resolve(reply);
    }));
  }

  #take(world: string, address: string): ReadStream | undefined {
    for (let at = this.#idle.length - 1; at >= 0; at--) {
      const stream = this.#idle[at];
      if (stream.world === world && stream.address === address) return this.#idle.splice(at, 1)[0];
    }
    return undefined;
  }

  #add(world: string, address: string): ReadStream {
    const stream: ReadStream = new ReadStream(world, address, this.#open, () => {
      this.#idle = this.#idle.filter((other) => other !== stream);
    });
    return stream;
  }
}
