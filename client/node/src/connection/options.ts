// How a client reaches its server, and how long a call may take.

export const DEFAULT_ADDRESS = "127.0.0.1:7420";

/**
 * Caps on what one request holds, below the limits that the server reports for its flags of these
 * names. A client keeps to the server's with none of these set.
 */
export interface ServerLimits {
  maxRequestSize: number;
  maxQueries: number;
  maxGroups: number;
  maxViews?: number;
}

/** The files are in PEM, and are read when the client is made. */
export interface TlsOptions {
  /** The authorities to trust, in place of Node's. */
  caFile?: string;
  /** The name on the server's certificate, if it is not the host in the address. */
  serverName?: string;
  /** For a server that has --tls-client-ca. */
  clientCertFile?: string;
  clientKeyFile?: string;
}

export interface ClientOptions {
  /** For calls that give none of their own. 60,000 unless given. */
  timeoutMs?: number;
  limits?: Partial<ServerLimits>;
  /** For a server that has --tokens. */
  token?: string;
  /** Without it nothing is encrypted, the token included. */
  tls?: TlsOptions;
  /**
   * In a cluster, sends each call to the node that holds its world, which must then be reachable.
   * Unless given, true when there are several addresses: one alone may be a load balancer.
   */
  direct?: boolean;
}

/** A change whose call ends in one of these ways may have been applied all the same. */
export interface CallOptions {
  /** Ends the call with DEADLINE_EXCEEDED. Infinity, or anything over 24.8 days, means never. */
  timeoutMs?: number;
  /** Ends the call with CANCELLED, whose `cause` is the signal's reason. */
  signal?: AbortSignal;
}

/**
 * Of options that have more fields, these alone.
 * @internal
 */
export function callOptionsOf({ timeoutMs, signal }: CallOptions): CallOptions {
  return { timeoutMs, signal };
}

/**
 * What one request has left for its rows, after the world's name and the options.
 * @internal
 */
export function roomForRows(limits: ServerLimits): number {
  return Math.max(0, limits.maxRequestSize - 256);
}
