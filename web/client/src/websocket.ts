import type { Link } from "./link.js";
import { encodeText } from "./protocol/frame.js";

export function openWebSocket(url: string): Link {
  const socket = new WebSocket(url.replace(/^http/, "ws"));
  const link: Link = {
    transport: "websocket",
    events: {},
    greet: (hello) => socket.send(hello),
    put: (out) => socket.send(out.copy()),
    hangUp: () => socket.close(),
  };
  socket.binaryType = "arraybuffer";
  socket.onopen = () => link.events.onOpen?.();
  socket.onmessage = ({ data }) =>
    link.events.onFrames?.(typeof data === "string" ? encodeText(data) : new Uint8Array(data));
  socket.onclose = ({ code }) => link.events.onEnd?.(`WebSocket closed (${code})`);
  return link;
}
