// Shared cursors with no server code:  piggyback serve --dev --pages examples/cursors
import { connect } from "/static/piggyback.js";

const room = new URLSearchParams(location.search).get("room") || "lobby";
const status = document.querySelector("[role=status]");

/** @param {PointerEvent} event */
const place = (event) => new Float32Array([event.clientX / innerWidth, event.clientY / innerHeight]);

/** @param {string} kind @param {number} peer @returns {HTMLElement} */
function add(kind, peer) {
  const element = document.body.appendChild(document.createElement("div"));
  element.className = kind;
  element.style.setProperty("--colour", `oklch(0.52 0.17 ${(peer * 137) % 360})`);
  return element;
}

/** @param {HTMLElement} element @param {Uint8Array} data */
function move(element, data) {
  const [x, y] = new Float32Array(data.buffer);
  Object.assign(element.style, { left: `${x * 100}%`, top: `${y * 100}%` });
}

/** Runs one session, and resolves with why it ended. @returns {Promise<Error>} */
async function play() {
  const session = await connect("/connect", { params: { room } });
  /** @type {Set<number>} */
  const peers = new Set();
  /** @type {Map<number, HTMLElement>} */
  const cursors = new Map();
  const show = () => {
    status.textContent = `${peers.size + 1} in “${room}”, over ${session.transport}`;
  };
  show();

  session.on("join", ({ peer }) => show(peers.add(peer)));
  session.on("leave", ({ peer }) => show(peers.delete(peer)));
  session.on("resume", show);
  session.on("suspend", () => {
    status.textContent = "Reconnecting…";
  });

  // Cursors follow the keys and not the events: the gateway removes a key when its owner leaves.
  session.on("message", ({ from, data, delivery, removed }) => {
    if (removed) {
      cursors.get(from)?.remove();
      cursors.delete(from);
    } else if (data.length !== 8) {
      // Peers can send anything.
    } else if (delivery === "latest") {
      if (!cursors.has(from)) cursors.set(from, add("cursor", from));
      cursors.get(from).textContent = `Guest ${from % 1000}`;
      move(cursors.get(from), data);
    } else {
      const ripple = add("ripple", from);
      move(ripple, data);
      ripple.animate({ scale: [0, 1], opacity: [1, 0] }, 700).onfinish = () => ripple.remove();
    }
  });

  /** @param {object} options @returns {(event: PointerEvent) => void} */
  const send = (options) => (event) => session.state !== "closed" && session.send(place(event), options);
  // Only the newest position matters, and late joiners get it. A click is seen now or never.
  window.onpointermove = send({ delivery: "latest", key: 0 });
  window.onpointerdown = send({ delivery: "unreliable", priority: "immediate" });

  const why = await new Promise((resolve) => session.on("close", resolve));
  for (const cursor of cursors.values()) cursor.remove();
  return why;
}

for (;;) {
  const why = await play().catch((refusal) => refusal);
  status.textContent = `${why.message}. Trying again…`;
  await new Promise((resolve) => setTimeout(resolve, 1000 + Math.random() * 2000));
}
