import { Link } from "./link.js";
import { type Bytes, encodeText } from "./protocol/frame.js";
import type { Output } from "./protocol/poll.js";

export class WebSocketLink extends Link {
  private readonly socket: WebSocket;

  constructor(url: string) {
    super("websocket");
    this.socket = new WebSocket(url.replace(/^http/, "ws"));
    this.socket.binaryType = "arraybuffer";
    this.socket.onopen = () => this.onOpen?.();
    this.socket.onmessage = ({ data }) =>
      this.onFrames?.(typeof data === "string" ? encodeText(data) : new Uint8Array(data));
    this.socket.onclose = ({ code }) => this.fail(`the WebSocket closed with code ${code}`);
  }

  greet(hello: Bytes): void {
    this.socket.send(hello);
  }

  write(out: Output): void {
    this.socket.send(out.bytes());
  }

  protected hangUp(): void {
    this.socket.close();
  }
}
