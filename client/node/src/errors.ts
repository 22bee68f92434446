// The one kind of error that the library throws.

const CODES = [
  "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
  "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
  "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
] as const;

/** The name of a gRPC status code. */
export type ErrorCode = (typeof CODES)[number];

export class NearfieldError extends Error {
  readonly code: ErrorCode;
  /**
   * The world is no longer the incarnation that the call was meant for. All that was put is gone:
   * open a new writer, and put everything again.
   */
  readonly mustPutAgain: boolean;

  constructor(
    code: ErrorCode,
    message: string,
    options: { cause?: unknown; mustPutAgain?: boolean } = {},
  ) {
    super(message, options);
    this.code = code;
    this.mustPutAgain = options.mustPutAgain ?? false;
  }
}
NearfieldError.prototype.name = "NearfieldError";

export function codeOf(number: number): ErrorCode {
  return CODES[number - 1] ?? "UNKNOWN";
}

export function invalid(message: string): NearfieldError {
  return new NearfieldError("INVALID_ARGUMENT", message);
}

export function malformed(why: string): NearfieldError {
  return new NearfieldError("INTERNAL", `the server's answer is malformed: ${why}`);
}

export function canceled(signal?: AbortSignal): NearfieldError {
  return new NearfieldError("CANCELLED", "the call was canceled", { cause: signal?.reason });
}

/** For the calls in which FAILED_PRECONDITION can only mean another incarnation. */
export function explainUpdateError(error: NearfieldError): NearfieldError {
  if (error.code !== "FAILED_PRECONDITION") return error;
  return new NearfieldError(error.code, error.message, { mustPutAgain: true });
}

export function asNearfieldError(thrown: unknown): NearfieldError {
  if (thrown instanceof NearfieldError) return thrown;
  return new NearfieldError("INTERNAL", String(thrown), { cause: thrown });
}
