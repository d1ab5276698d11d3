// The game's page: all that it sends and receives is in this file.

import type { SendOptions } from "/static/piggyback.js";
import { drawMap, drawMinimap, type Scene, viewOf } from "./draw.js";
import { listen } from "./input.js";
import { byId, join } from "./page.js";
import { showAmmo, showChat, showKnown, showScores, showSettings, toast } from "./panel.js";
import {
  fireInput,
  moveInput,
  type Notice,
  type Point,
  parseJSON,
  routes,
  type Score,
  type Settings,
  viewInput,
} from "./wire.js";
import { World } from "./world.js";

const stage = byId<HTMLCanvasElement>("stage");
const chatBox = byId<HTMLInputElement>("chat-text");
const botSlider = byId<HTMLInputElement>("bots");

const session = await join("/connect");
const world = new World();
const scores = new Map<number, Score>();
let settings: Settings | undefined;
let myId = 0;

session.on("message", (m) => {
  switch (`${m.delivery} ${m.channel}`) {
    case "latest 0":
      return world.setActor(m);
    case "latest 1":
      return m.removed ? scores.delete(m.key) : scores.set(m.key, parseJSON(m.data));
    case "latest 2": {
      const before = settings;
      settings = parseJSON<Settings>(m.data);
      return showSettings(settings, before);
    }
    case "unreliable 0":
      return world.addShot(m);
    case "sequenced 0":
    case "reliable-sequenced 0":
      return showAmmo(m.data[0]);
    case "ordered 0":
      return showChat(parseJSON(m.data));
    case "ordered 2":
      return onNotice(parseJSON(m.data));
  }
});

function onNotice({ type, id, text }: Notice): void {
  if (type === "welcome") myId = id;
  else if (type === "death") toast(id === myId ? `${text} got you. Back in a moment…` : `${text} got ${nameOf(id)}`);
  else {
    toast(`Refused: ${text}`);
    if (settings) showSettings(settings);
  }
}

const nameOf = (id: number): string => scores.get(id)?.name ?? "someone";

function send(data: string | Int8Array, options: SendOptions): void {
  if (session.state !== "closed") session.send(data, options);
}

let moving: Point = { x: 0, y: 0 };
function move(direction: Point): void {
  moving = direction;
  send(moveInput(direction), routes.input);
}
session.on("resume", () => move(moving)); // the server halted this player meanwhile

listen(stage, {
  move,
  fire: (direction) => send(fireInput(direction), routes.input),
  chat: () => chatBox.focus(),
});
new ResizeObserver(() => send(viewInput(viewOf(stage)), routes.input)).observe(stage);

byId("chat").onsubmit = (event) => {
  event.preventDefault();
  if (chatBox.value.trim()) send(chatBox.value, routes.chat);
  chatBox.value = "";
  stage.focus({ preventScroll: true });
};

const control = (change: Partial<Settings>): void => send(JSON.stringify(change), routes.control);
byId("policy-exact").onchange = () => control({ policy: "exact" });
byId("policy-flag").onchange = () => control({ policy: "flag" });
botSlider.oninput = () => byId("bot-count").replaceChildren(botSlider.value);
let sliding: ReturnType<typeof setTimeout> | undefined;
botSlider.onchange = () => {
  clearTimeout(sliding); // a held arrow key changes it many times a second
  sliding = setTimeout(control, 200, { bots: botSlider.valueAsNumber });
};

// The picture runs behind the gateway's clock by the trip here and two steps, so that there is usually a newer state
// to move towards, even after a loss.
let delay = 100;

function sceneNow(): Scene | undefined {
  const time = session.now() - delay;
  const actors = world.actorsAt(time);
  const me = actors.find((actor) => actor.id === myId);
  return me && { time, actors, me, shots: world.shotsAt(time), view: viewOf(stage) };
}

requestAnimationFrame(function frame() {
  delay += (100 + session.rtt / 2 - delay) / 30;
  const scene = sceneNow();
  if (scene) {
    drawMap(stage, scene);
    drawMinimap(byId("minimap"), scene);
  }
  if (session.state !== "closed") requestAnimationFrame(frame);
});

const received: { at: number; bytes: number }[] = [];
setInterval(() => {
  const now = { at: performance.now(), bytes: session.stats().bytesReceived };
  if (received.push(now) > 5) received.shift();
  const scene = sceneNow();
  if (scene) showKnown(scene, (1000 * (now.bytes - received[0].bytes)) / (now.at - received[0].at || 1));
  showScores(scores, myId);
}, 250);
