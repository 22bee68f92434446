// When a writer with a lease must send a message only to show that its process is alive.
//
//   const heartbeat = new Heartbeat(leaseSeconds, () => send());
//   if (heartbeat.takeDue()) stream.write(nothing);
//   heartbeat.noteSent();  // For every message.

// Bounded, since a lease may be longer than a timer can wait.
const LONGEST_PERIOD_MS = 60_000;
// The server reads only a few messages ahead of its answers. With more unanswered it is not
// reading, and they would only pile up.
const MOST_UNANSWERED = 8;

export class Heartbeat {
  /** The longest silence that the server is told to expect, or 0 with no lease. */
  readonly promisedSeconds: number;
  readonly #timer?: NodeJS.Timeout;
  #overdue = false;
  #unanswered = 0;

  constructor(leaseSeconds: number, onDue: () => void) {
    this.promisedSeconds = leaseSeconds > 0 ? Math.max(leaseSeconds / 4, 0.5) : 0;
    if (this.promisedSeconds === 0) return;
    this.#timer = setTimeout(() => {
      this.#overdue = true;
      onDue();
    }, Math.min(1000 * this.promisedSeconds / 2, LONGEST_PERIOD_MS)).unref();
  }

  noteSent(): void {
    this.#overdue = false;
    this.#timer?.refresh();
  }

  noteAnswer(): void {
    this.#unanswered = 0;
  }

  /** Whether to send one now. */
  takeDue(): boolean {
    if (!this.#overdue || this.#unanswered === MOST_UNANSWERED) return false;
    this.#unanswered++;
    return true;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
