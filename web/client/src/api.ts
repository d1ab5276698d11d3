// The public vocabulary. The build keeps every property named here, and may rename any other.
// Times and durations are in milliseconds.

/** When the send buffer leaves, and what goes first when the link cannot take all of it. */
export type Priority = "immediate" | "high" | "medium" | "low" | "none";

/** The promise that a message travels under. */
export type Delivery = "ordered" | "reliable" | "reliable-sequenced" | "unreliable" | "sequenced" | "latest";

/** What became of a message that asked for a receipt. */
export type Outcome = "acknowledged" | "replaced" | "expired" | "unconfirmed";

export type Transport = "webtransport" | "websocket";

/** A suspended session has no connection, and is trying to resume. It still takes messages. */
export type State = "connected" | "suspended" | "closed";

/** Why a session closed or was refused. A code with no name is a number; those from 1000 up are the game's own. */
export type Code =
  | "normal"
  | "shutdown"
  | "kicked"
  | "protocol"
  | "version"
  | "unauthorized"
  | "origin"
  | "full"
  | "address-full"
  | "hello-timeout"
  | "too-many-streams"
  | "too-large"
  | "too-many-keys"
  | "rate-limited"
  | "too-slow"
  | "overloaded"
  | "internal"
  | "lost"
  | "cannot-resume"
  | "unreachable"
  | "unavailable"
  | number;

/** Says why a session closed or was refused. */
export class CloseError extends Error {
  override name = "CloseError";

  constructor(
    readonly code: Code,
    /** For people. The other end gets its first 1,000 bytes. */
    readonly reason: string = "",
    /** True if the gateway closed the session. */
    readonly remote: boolean = false,
  ) {
    super(`session closed (${code})${reason && `: ${reason}`}`);
  }
}

/** The settings that this end of a session has for itself. */
export interface Tuning {
  /** How long a Medium message waits for a ride. Default: 250. */
  mediumHold?: number;
  /** How long a Low message waits for a ride. Default: 1000. */
  lowHold?: number;
  /** This many waiting bytes make the buffer leave. Default: 64 KiB. */
  flushBytes?: number;
  /** Bounds the unsent and unacknowledged bytes together. Default: 4 MiB. */
  maxBacklog?: number;
  /** The largest message that this end accepts. Default: 1 MiB. */
  maxMessage?: number;
  /** How many live Latest keys this end accepts. Default: 65,536. */
  maxKeys?: number;
  /** Bounds the received bytes that wait for a listener. Default: twice maxMessage plus 256 KiB. */
  window?: number;
  /** How long a stream may make no progress before its connection counts as dead. Default: 10,000. */
  stallTimeout?: number;
  /** How long a closing session goes on delivering what was sent before. Default: 5000. */
  closeTimeout?: number;
}

export interface ConnectOptions extends Tuning {
  /** For the gateway's Authenticate hook. A function is called for each try; a resume needs no token. */
  token?: string | (() => string | Promise<string>);
  /** For the gateway's Authenticate hook and the session. */
  params?: Record<string, string>;
  /** Default: "auto", which prefers WebTransport and falls back to WebSocket. */
  transport?: Transport | "auto";
  /** Gives up connecting. It has no effect once the session exists. */
  signal?: AbortSignal;
  /** The time between ticks, or "manual" if the game calls tick() itself. Default: 16. */
  tick?: number | "manual";
  /** How long connect keeps trying. One try gets half of it. Default: 10,000. */
  timeout?: number;
  /** WebTransport's head start over WebSocket. Default: 300. */
  fallbackDelay?: number;
}

export interface SendOptions {
  /** Default: "high". */
  priority?: Priority;
  /** Default: "ordered". */
  delivery?: Delivery;
  /** 0 to 31. Reliable and Unreliable have no channels, and arrive with 0. */
  channel?: number;
  /** Names the value that a Latest message replaces: 0 to 2³² − 1. */
  key?: number;
  /** Makes a Latest message remove its key. It carries no data. */
  remove?: boolean;
  /** How long an Unreliable or Sequenced message may stay unsent. Default: its hold plus 1000; no limit for None. */
  ttl?: number;
  /** Called once with the message's outcome, unless send throws. */
  receipt?: (outcome: Outcome) => void;
}

export interface Message {
  /** The receiver's to keep and to change. It fills an ArrayBuffer of its own. */
  data: Uint8Array<ArrayBuffer>;
  delivery: Delivery;
  /** The priority with which it left the sender's buffer. */
  priority: Priority;
  channel: number;
  /** Set on Latest messages only, like removed. */
  key: number;
  removed: boolean;
  /** The author's peer number if a gateway relayed it, and otherwise 0. */
  from: number;
  /** When the sender called send, on the clock that Session.now reads, to within 4 ms. */
  sentAt: number;
}

/** News from the gateway that is no message of the game's. */
export interface PeerEvent {
  type: "self" | "join" | "leave" | "gap";
  /** The number that this peer's messages carry in from. */
  peer?: number;
  identity?: string;
  room?: string;
  /** Why a peer left, or where a gap is. */
  reason?: string;
}

/** What each event's listener is given. */
export interface Events {
  message: Message;
  /** The session is over. It comes once, and last. */
  close: CloseError;
  /** The connection is gone, and the session is trying to resume. */
  suspend: { reason: string };
  resume: { transport: Transport };
  /** This session has entered a room, where others know it as peer. */
  self: PeerEvent;
  /** A peer is in a room. */
  join: PeerEvent;
  /** A peer has left a room. */
  leave: PeerEvent;
  /** Reliable traffic was lost beyond the gateway. */
  gap: PeerEvent;
}

/** The unsent messages of one priority. */
export interface Queue {
  priority: Priority;
  messages: number;
  bytes: number;
}

export interface Stats {
  rtt: number;
  /** The recent share of sent datagrams that were lost, from 0 to 1. */
  loss: number;
  backlog: number;
  /** From Immediate down to None. */
  queues: Queue[];
  /** True if, within the last second, due messages had to wait for the link. */
  linkLimited: boolean;
  /** Totals of frames, headers included. */
  bytesSent: number;
  bytesReceived: number;
  /** Totals of messages that were dropped unsent. */
  replaced: number;
  expired: number;
}

export interface Session {
  /** The same at the gateway, and after a resume. */
  readonly id: string;
  /** The one in use, or last used. */
  readonly transport: Transport;
  /** Why "auto" settled for WebSocket. Undefined otherwise. */
  readonly fallbackReason: string | undefined;
  readonly state: State;
  /** The smoothed round-trip time. */
  readonly rtt: number;
  /** The unsent and unacknowledged bytes, which maxBacklog bounds. */
  readonly backlog: number;
  /** The gateway's clock as a Unix time. It never steps back. */
  now(): number;
  /**
   * Copies a message into the send buffer; a string goes as UTF-8. It throws a TypeError for bad options and a
   * RangeError past the gateway's limits, after which the session lives on, and a CloseError once it is closed.
   */
  send(data: string | ArrayBuffer | ArrayBufferView | null, options?: SendOptions): void;
  /** Sends everything in the buffer now. */
  flush(): void;
  /** Sends the buffer if it is High, or if a hold has run out. With a manual tick, call it at the end of each step. */
  tick(): void;
  /**
   * Resolves once the backlog is at most half full, and this many bytes fit it. It reserves nothing. It rejects with a
   * RangeError if they never can, and with a CloseError if the session closes first.
   */
  waitForRoom(size: number): Promise<void>;
  /** Adds a listener, and returns its undo. Messages, and the close, wait for a listener. */
  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void;
  stats(): Stats;
  /** Delivers what was sent before, then ends the session. It resolves with what the close event gets. */
  close(options?: { code?: Code; reason?: string }): Promise<CloseError>;
}
