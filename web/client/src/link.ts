import type { Transport } from "./api.js";
import type { Bytes } from "./protocol/frame.js";
import type { Output } from "./protocol/poll.js";

/** One connection. Its owner sets the three callbacks, none of which is called after close. */
export abstract class Link {
  onOpen?: () => void;
  /** Gets whole frames, starting with the answer to the hello. */
  onFrames?: (frames: Bytes) => void;
  onEnd?: (reason: string) => void;

  constructor(readonly transport: Transport) {}

  /** Sends the first frame, once the link is open. */
  abstract greet(hello: Bytes): void;
  /** Sends a poll's output, and keeps no reference to it. */
  abstract write(out: Output): void;
  protected abstract hangUp(): void;

  close(): void {
    this.onOpen = this.onFrames = this.onEnd = undefined;
    this.hangUp();
  }

  protected readonly fail = (cause: unknown): void => {
    const { onEnd } = this;
    if (onEnd) {
      this.close();
      onEnd(explain(cause));
    }
  };
}

export const explain = (cause: unknown): string => (cause as Error)?.message || `${cause}`;
