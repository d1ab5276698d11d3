import type { Transport } from "./api.js";
import type { Bytes } from "./protocol/frame.js";
import type { Output } from "./protocol/poll.js";

/** What a connection reports. Its owner replaces these as the connection's role changes. */
export interface LinkEvents {
  onOpen?(): void;
  /** Gets whole frames, starting with the answer to the hello. */
  onFrames?(frames: Bytes): void;
  onEnd?(reason: string): void;
}

/** As the close code of a WebTransport session, it says that the page has gone. */
export const codeLeft = 1;

/** One connection. */
export interface Link {
  readonly transport: Transport;
  events: LinkEvents;
  /** Sends the first frame, once the link is open. */
  greet(hello: Bytes): void;
  /** Sends a poll's output, and keeps no reference to it. */
  put(out: Output): void;
  /** WebTransport gives the gateway closeCode. */
  hangUp(closeCode?: number): void;
}

/** Closes a link, which then reports nothing more. */
export function drop(link?: Link): void {
  if (link) {
    link.events = {};
    link.hangUp();
  }
}

export const explain = (cause: unknown): string => (cause as Error)?.message || `${cause}`;
