import { Link } from "./link.js";
import { type Bytes, empty, laneControl, laneDatagram, Writer, wholeFrames } from "./protocol/frame.js";
import type { Output } from "./protocol/poll.js";

/** How many datagrams the browser keeps while the page is busy. Chromium's default is one. */
const datagramQueue = 4096;

/** What some browsers have in place of, or beside, the standard's members. The build keeps these names. */
interface Datagrams {
  createWritable?(): WritableStream;
  incomingHighWaterMark: number;
  incomingMaxBufferedDatagrams: number;
  outgoingHighWaterMark: number;
  outgoingMaxBufferedDatagrams: number;
}

export class WebTransportLink extends Link {
  private readonly session: WebTransport;
  private readonly writers: Promise<WritableStreamDefaultWriter>[] = [];

  constructor(url: string, hashes?: string[]) {
    super("webtransport");
    this.session = new WebTransport(url, {
      serverCertificateHashes: hashes?.map((hash) => ({
        algorithm: "sha-256",
        value: Uint8Array.from(atob(hash), (c) => c.charCodeAt(0)),
      })),
    });
    this.session.ready.then(() => this.onOpen?.()).catch(this.fail);
    this.session.closed.then(() => this.fail("the WebTransport session closed"), this.fail);
  }

  greet(hello: Bytes): void {
    const { session } = this;
    const datagrams = session.datagrams as WebTransportDatagramDuplexStream & Datagrams;
    datagrams.incomingHighWaterMark = datagrams.incomingMaxBufferedDatagrams = datagramQueue;
    datagrams.outgoingHighWaterMark = datagrams.outgoingMaxBufferedDatagrams = datagramQueue;
    this.writers[laneDatagram] = Promise.resolve((datagrams.createWritable?.() ?? datagrams.writable).getWriter());
    this.writers[laneControl] = session.createBidirectionalStream().then(({ readable, writable }) => {
      let welcomed = false;
      this.readFrames(readable, () => {
        // The rest can overtake the welcome, so it is left with the browser until then.
        if (welcomed) return;
        welcomed = true;
        this.read<Bytes>(datagrams.readable, (frames) => this.onFrames?.(frames));
        this.read<ReadableStream>(session.incomingUnidirectionalStreams, (stream) => this.readFrames(stream));
      }).then(() => this.fail("the control stream ended"));
      return writable.getWriter();
    });
    this.writeLane(laneControl, hello);
  }

  write(out: Output): void {
    for (const { lane, start, end } of out.chunks) this.writeLane(lane, out.data.slice(start, end));
  }

  /** It does not wait for the browser: the pacer bounds what can pile up here. */
  private writeLane(lane: number, bytes: Bytes): void {
    this.writers[lane] ??= this.session.createUnidirectionalStream().then((stream) => stream.getWriter());
    this.writers[lane].then((writer) => writer.write(bytes)).catch(this.fail);
  }

  private async read<T>(stream: ReadableStream<T>, take: (value: T) => void): Promise<void> {
    try {
      for (const reader = stream.getReader(); ; ) {
        const { done, value } = await reader.read();
        if (done) return;
        take(value);
      }
    } catch (error) {
      this.fail(error);
    }
  }

  private readFrames(stream: ReadableStream<Bytes>, after?: () => void): Promise<void> {
    let rest = empty;
    return this.read(stream, (chunk) => {
      const data = rest.length ? new Writer(rest.length + chunk.length).append(rest).append(chunk).data : chunk;
      const size = wholeFrames(data);
      rest = data.subarray(size);
      if (size) {
        this.onFrames?.(data.subarray(0, size));
        after?.();
      }
    });
  }

  protected hangUp(): void {
    try {
      this.session.close();
    } catch {
      // Firefox throws if the session has not opened yet.
    }
  }
}
