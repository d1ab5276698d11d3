import { explain, type Link } from "./link.js";
import { type Bytes, empty, laneControl, laneDatagram, Writer, wholeFrames } from "./protocol/frame.js";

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

export function openWebTransport(url: string, hashes?: string[]): Link {
  const session = new WebTransport(url, {
    serverCertificateHashes: hashes?.map((hash) => ({
      algorithm: "sha-256",
      value: Uint8Array.from(atob(hash), (c) => c.charCodeAt(0)),
    })),
  });
  const datagrams = session.datagrams as WebTransportDatagramDuplexStream & Datagrams;
  const writers: Promise<WritableStreamDefaultWriter>[] = [];
  let welcomed = false;
  let farewell = Promise.resolve();

  const fail = (cause: unknown) => link.events.onEnd?.(`WebTransport failed: ${explain(cause)}`);

  /** It does not wait for the browser: the pacer bounds what can pile up here. */
  const write = (lane: number, bytes: Bytes) => {
    writers[lane] ??= openLane(lane).then((stream) => stream.getWriter());
    return writers[lane].then((writer) => writer.write(bytes)).catch(fail);
  };

  const openLane = async (lane: number): Promise<WritableStream> =>
    lane === laneDatagram ? (datagrams.createWritable?.() ?? datagrams.writable) : session.createUnidirectionalStream();

  const greet = async (hello: Bytes) => {
    datagrams.incomingHighWaterMark = datagrams.incomingMaxBufferedDatagrams = datagramQueue;
    datagrams.outgoingHighWaterMark = datagrams.outgoingMaxBufferedDatagrams = datagramQueue;
    const stream = await session.createBidirectionalStream();
    const writer = stream.writable.getWriter();
    readFrames(stream.readable);
    await writer.write(hello);
    await writer.close();
  };

  const read = async <T>(stream: ReadableStream<T>, take: (value: T) => void) => {
    try {
      for (const reader = stream.getReader(); ; ) {
        const { done, value } = await reader.read();
        if (done) return;
        take(value);
      }
    } catch (error) {
      fail(error);
    }
  };

  const receive = (frames: Bytes) => {
    link.events.onFrames?.(frames);
    if (welcomed) return;
    // The rest can overtake the welcome, so it is left with the browser until now.
    welcomed = true;
    read(datagrams.readable, receive);
    read(session.incomingUnidirectionalStreams, readFrames);
  };

  const readFrames = (stream: ReadableStream<Bytes>) => {
    let rest = empty;
    return read(stream, (chunk) => {
      const { data } = new Writer(rest.length + chunk.length).append(rest).append(chunk);
      const size = wholeFrames(data);
      rest = data.subarray(size);
      if (size) receive(data.subarray(0, size));
    });
  };

  const link: Link = {
    transport: "webtransport",
    events: {},
    greet: (hello) => greet(hello).catch(fail),
    put(out) {
      for (const { lane, start, end } of out.chunks) {
        const bytes = out.data.slice(start, end);
        write(lane, bytes);
        // A page that is going has no time to open a stream, so the close also takes a way that is open.
        if (lane === laneControl) farewell = write(0 in writers ? 0 : laneDatagram, bytes);
      }
    },
    // The close gets to the browser first. Firefox throws if the session has not opened yet.
    hangUp: (closeCode) => farewell.then(() => session.close({ closeCode })).catch(fail),
  };
  session.ready.then(() => link.events.onOpen?.(), fail);
  session.closed.then(() => fail("closed"), fail);
  return link;
}
