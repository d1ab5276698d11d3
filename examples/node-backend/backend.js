// A chat server for:  piggyback serve --backend 0 --backend-auth --pages examples/node-backend/public
import { randomUUID } from "node:crypto";
import { connect, headers } from "@nats-io/transport-node";

/** @typedef {import("@nats-io/transport-node").Msg} Msg */
/** @typedef {{ session: string, identity: string, room: string, peer: number }} Player */

const nats = await connect({
  servers: process.env.NATS_URL ?? "127.0.0.1:4222",
  waitOnFirstConnect: true,
  maxReconnectAttempts: -1,
  reconnectTimeWait: 250,
});

/** A new name tells the gateways that what was sent under the old one may be lost. */
let backend = randomUUID();
/** @type {Map<string, { last: number, since: number, timer?: NodeJS.Timeout }>} */
const gateways = new Map();
/** @type {Map<string, Player>} */
const players = new Map();
/** The last lines of each room that has players. @type {Map<string, { name: string, text: string }[]>} */
const histories = new Map();

/** A room's name as one token of a subject. @param {string} room */
const token = (room) =>
  encodeURIComponent(room).replace(/[.!~*'()]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);

/** @param {string} target @param {object} value */
const send = (target, value) => nats.publish(`piggyback.v1.${target}.send`, JSON.stringify(value));

/** @param {string} room */
function announce(room) {
  const online = [...players.values()].filter((p) => p.room === room).map((p) => ({ name: p.identity, peer: p.peer }));
  if (!online.length) histories.delete(room);
  send(`room.${token(room)}`, { online });
}

/** @param {Player} player */
function greet(player) {
  players.set(player.session, player);
  send(`session.${player.session}`, { history: histories.get(player.room) ?? [] });
  announce(player.room);
}

/** @param {Player} player @param {string} text */
function say({ identity, room }, text) {
  const line = { name: identity, text: text.slice(0, 500) };
  histories.set(room, [...(histories.get(room) ?? []), line].slice(-50));
  send(`room.${token(room)}`, { line });
}

/** @param {Player} player */
function drop({ session, room }) {
  players.delete(session);
  announce(room);
}

/** A gateway's sessions go with it. @param {string} id */
function forget(id) {
  clearTimeout(gateways.get(id)?.timer);
  gateways.delete(id);
  for (const player of players.values()) if (player.session.startsWith(`${id}.`)) drop(player);
}

/** @param {Msg} msg */
function onEvent(msg) {
  /** @param {string} name */
  const header = (name) => msg.headers.get(name);
  const id = header("Gateway");
  const seq = Number(header("Gateway-Seq"));
  const gateway = gateways.get(id) ?? { last: -1, since: 0 };
  gateways.set(id, gateway);
  // The gateway learns of a hole from the next answer, and then reports it to both ends.
  if (seq !== gateway.last + 1) gateway.since = seq;
  gateway.last = seq;

  const player = players.get(header("Session"));
  switch (header("Event")) {
    case "heartbeat": {
      const answer = headers();
      answer.set("Backend", backend);
      answer.set("Since", String(gateway.since));
      msg.respond("", { headers: answer });
      clearTimeout(gateway.timer);
      gateway.timer = setTimeout(forget, Number(header("Timeout")), id);
      break;
    }
    case "open":
    case "gap":
    case "present":
      return greet(msg.json());
    case "message":
      return player && say(player, msg.string());
    case "close":
      return player && drop(player);
    case "stop":
      return forget(id);
    case "error":
      return console.error(`${header("Subject")}: ${msg.string()}`);
  }
}

/** A real game checks request.token here. @param {{ token: string, params: Record<string, string> }} request */
function authenticate({ params }) {
  const name = params.name?.trim();
  if (!name || name.length > 24) return { allow: false, reason: "choose a name of 1 to 24 letters" };
  return { allow: true, identity: name, room: params.room || "lobby" };
}

nats.subscribe("piggyback.v1.event.>", { callback: (error, msg) => (error ? console.error(error) : onEvent(msg)) });
nats.subscribe("piggyback.v1.auth.*", {
  callback: (error, msg) => (error ? console.error(error) : msg.respond(JSON.stringify(authenticate(msg.json())))),
});
await nats.flush();
console.log(`The backend is on NATS at ${nats.getServer()}`);

for await (const { type } of nats.status()) if (type === "reconnect") backend = randomUUID();
