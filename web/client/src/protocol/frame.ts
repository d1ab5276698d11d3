import { CloseError } from "../api.js";
import { min, trunc } from "../math.js";

export const version = 1;

// A lane is a numbered sequence of batches. Lanes 0 to 31 are the ordered channels.
/** The first of five, one for each priority. */
export const laneReliable = 32;
export const laneEvents = 37;
/** The lane that may lose, repeat and reorder its batches. Those below it have a stream each. */
export const laneDatagram = 38;
/** Carries the close, which waits for no other lane. */
export const laneControl = 39;

// A frame's type is a lane, or one of these.
export const typeAck = 0x30;
export const typeHello = 0x31;
export const typeWelcome = 0x32;
export const typeClose = 0x33;
/** 0x40 to 0x7f are skipped, so that later versions can add frames. */
export const typeExtension = 0x40;
/** On a batch: the sender wants its ack without delay. */
export const flagAckNow = 0x80;

/** Bounds a frame's body. */
export const maxFrame = 16383;
/** The most that a frame's type and length take. */
export const frameHeader = 3;
export const maxVarint = 0x1ffffffffffff;

export type Bytes = Uint8Array<ArrayBuffer>;

export const empty: Bytes = new Uint8Array();

const utf8Encoder = new TextEncoder();
const utf8Decoder = new TextDecoder();
export const encodeText = (text: string): Bytes => utf8Encoder.encode(text);
export const decodeText = (bytes: Bytes): string => utf8Decoder.decode(bytes);

export function malformed(reason: string): never {
  throw new CloseError("protocol", reason);
}

/** Returns how many bytes at the start of a stream's data are ready to be received. */
export function wholeFrames(data: Bytes): number {
  for (let at = 0; ; ) {
    const low = data[at + 1];
    const high = data[at + 2];
    // A length of three bytes is malformed, and receiving it says so.
    if (low > 0x7f && high > 0x7f) return data.length;
    const end = at + (low < 0x80 ? 2 + low : 3 + (low & 0x7f) + high * 0x80);
    if (!(end <= data.length)) return at; // NaN within a header
    at = end;
  }
}

/** Decodes part of data. A read that fails throws a CloseError, which names what was being read. */
export class Reader {
  what = "a frame";

  constructor(
    readonly data: Bytes,
    public at = 0,
    readonly end = data.length,
  ) {}

  get left(): number {
    return this.end - this.at;
  }

  fail(): never {
    return malformed(`${this.what} does not parse`);
  }

  byte(): number {
    return this.at < this.end ? this.data[this.at++] : this.fail();
  }

  /** Reads a number that may not exceed limit. */
  varint(limit = maxVarint): number {
    let byte = this.byte();
    let value = byte & 0x7f;
    for (let scale = 0x80; byte > 0x7f; scale *= 0x80) {
      if (scale > maxVarint) this.fail();
      byte = this.byte();
      value += (byte & 0x7f) * scale;
    }
    return value > limit ? this.fail() : value;
  }

  /** Copies n bytes, or as many as are left. */
  take(n = this.left): Bytes {
    const start = this.at;
    this.at += min(n, this.left);
    return this.data.slice(start, this.at);
  }

  /** Reads a frame's length, which follows its type, and returns a reader of its body. */
  frameBody(): Reader {
    const before = this.at;
    const size = this.varint();
    const start = this.at;
    if (start - before > 2 || size > this.left) malformed("a frame is too long, or cut short");
    this.at += size;
    return new Reader(this.data, start, this.at);
  }
}

/** Encodes into a buffer that the caller has made large enough. */
export class Writer {
  readonly data: Bytes;
  length = 0;

  constructor(capacity: number) {
    this.data = new Uint8Array(capacity);
  }

  byte(value: number): this {
    this.data[this.length++] = value;
    return this;
  }

  varint(value: number): this {
    for (; value > 0x7f; value = trunc(value / 0x80)) this.byte((value & 0x7f) | 0x80);
    return this.byte(value);
  }

  append(bytes: Bytes): this {
    this.data.set(bytes, this.length);
    this.length += bytes.length;
    return this;
  }

  frame(type: number, body: Bytes): this {
    return this.byte(type).varint(body.length).append(body);
  }

  /** Copies what has been written. */
  copy(): Bytes {
    return this.data.slice(0, this.length);
  }
}

export const zigzag = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);

export const unzigzag = (value: number): number => (value % 2 ? -(value + 1) / 2 : value / 2);
