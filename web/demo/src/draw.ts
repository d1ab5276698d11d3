// Paints the map and the minimap. Nothing here touches the network.

import { fullHealth, mapSize, maxView, type Point } from "./wire.js";
import { type Actor, type Shot, shotTime } from "./world.js";

const colours = {
  outside: "#070a12",
  ground: "#101728",
  line: "#1b2640",
  faint: "#4d5f86",
  text: "#dfe7f7",
  me: "#ffffff",
  player: "#5ee6b0",
  bot: "#6cb0ff",
  drone: "#f2b24e",
  danger: "#ff7a8a",
};
const tile = 200;

export interface Scene {
  time: number;
  actors: Actor[];
  shots: Shot[];
  me: Actor;
  view: Point;
}

/** How much of the map a canvas shows. */
export function viewOf({ clientWidth, clientHeight }: HTMLElement): Point {
  const unitsPerPixel = Math.min(1.6, maxView / Math.max(clientWidth, clientHeight));
  return { x: Math.max(1, clientWidth * unitsPerPixel), y: Math.max(1, clientHeight * unitsPerPixel) };
}

/** Matches a canvas to the screen's pixels, and scales it to be this many units wide. */
function begin(canvas: HTMLCanvasElement, units: number, background: string): CanvasRenderingContext2D {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.round(n * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const c = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  c.resetTransform();
  c.fillStyle = background;
  c.fillRect(0, 0, width, height);
  c.scale(width / units, width / units);
  return c;
}

const colourOf = (actor: Actor, me: Actor): string => (actor === me ? colours.me : colours[actor.kind]);

export function inView({ x, y }: Point, { me, view }: Scene, margin = 0): boolean {
  return Math.abs(x - me.x) <= view.x / 2 + margin && Math.abs(y - me.y) <= view.y / 2 + margin;
}

export function drawMap(canvas: HTMLCanvasElement, scene: Scene): void {
  const { me, view } = scene;
  const c = begin(canvas, view.x, colours.outside);
  c.translate(view.x / 2 - me.x, view.y / 2 - me.y);
  c.fillStyle = colours.ground;
  c.fillRect(0, 0, mapSize, mapSize);
  c.fillStyle = colours.line;
  for (let n = 0; n <= mapSize; n += tile) {
    c.fillRect(n - 1, 0, 2, mapSize);
    c.fillRect(0, n - 1, mapSize, 2);
  }
  c.lineWidth = 4;
  c.strokeStyle = colours.line;
  c.beginPath();
  c.arc(mapSize / 2, mapSize / 2, 1.5 * tile, 0, 2 * Math.PI);
  c.stroke();
  c.strokeStyle = colours.faint;
  c.strokeRect(0, 0, mapSize, mapSize);

  c.lineCap = c.lineJoin = "round";
  c.textAlign = "center";
  c.font = `500 ${(13 * view.x) / canvas.clientWidth}px Inter, system-ui, sans-serif`;
  for (const shot of scene.shots) drawShot(c, shot, (scene.time - shot.at) / shotTime);
  for (const actor of scene.actors) {
    if (actor !== me && inView(actor, scene, 80)) drawActor(c, actor, colourOf(actor, me));
  }
  drawActor(c, me, colours.me);
}

function drawShot(c: CanvasRenderingContext2D, { from, to }: Shot, age: number): void {
  c.globalAlpha = 1 - age;
  c.strokeStyle = colours.danger;
  c.lineWidth = 4;
  c.beginPath();
  c.moveTo(from.x + (to.x - from.x) * age, from.y + (to.y - from.y) * age);
  c.lineTo(to.x, to.y);
  c.stroke();
  c.globalAlpha = 1;
}

const shapes = {
  ship: new Path2D("M22 0 L-15 15 L-8 0 L-15 -15 Z"),
  drone: new Path2D("M14 0 L7 12 L-7 12 L-14 0 L-7 -12 L7 -12 Z"),
  wreck: new Path2D("M-9 -9 L9 9 M9 -9 L-9 9"),
};

function drawActor(c: CanvasRenderingContext2D, actor: Actor, colour: string): void {
  const shape = !actor.health ? shapes.wreck : actor.kind === "drone" ? shapes.drone : shapes.ship;
  c.save();
  c.translate(actor.x, actor.y);
  if (actor.kind !== "drone") {
    c.fillStyle = actor.health ? colours.text : colours.faint;
    c.fillText(actor.name, 0, -36);
    for (let n = 0; n < fullHealth; n++) {
      c.fillStyle = n < actor.health ? colour : colours.line;
      c.fillRect(n * 11 - 21, 33, 9, 4);
    }
  }
  if (actor.armed) {
    c.lineWidth = 1.5;
    c.strokeStyle = colours.danger;
    c.beginPath();
    c.arc(0, 0, 28, 0, 2 * Math.PI);
    c.stroke();
  }
  c.rotate(actor.heading);
  c.lineWidth = 3;
  c.strokeStyle = actor.health ? colour : colours.faint;
  c.fillStyle = actor.kind === "player" ? colour : `${colour}38`;
  c.fill(shape);
  c.stroke(shape);
  c.restore();
}

export function drawMinimap(canvas: HTMLCanvasElement, { actors, me, view }: Scene): void {
  const c = begin(canvas, mapSize, colours.outside);
  const pixel = mapSize / canvas.clientWidth;
  c.fillStyle = colours.line;
  c.strokeStyle = colours.faint;
  c.lineWidth = pixel;
  c.fillRect(me.x - view.x / 2, me.y - view.y / 2, view.x, view.y);
  c.strokeRect(me.x - view.x / 2, me.y - view.y / 2, view.x, view.y);
  for (const actor of actors) {
    c.fillStyle = colourOf(actor, me);
    c.beginPath();
    c.arc(actor.x, actor.y, pixel * (actor === me ? 3 : actor.kind === "drone" ? 1.4 : 2.2), 0, 2 * Math.PI);
    c.fill();
  }
}
