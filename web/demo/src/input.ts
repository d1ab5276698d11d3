// Turns keys, the mouse and touches into directions to move and fire in.

import type { Point } from "./wire.js";

const fireTime = 200;
/** A touch that travels further, in pixels, steers. A shorter one fires. */
const dragDistance = 14;

const directions: Record<string, Point | undefined> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  KeyW: { x: 0, y: -1 },
  KeyS: { x: 0, y: 1 },
  KeyA: { x: -1, y: 0 },
  KeyD: { x: 1, y: 0 },
};

export interface Actions {
  move(direction: Point): void;
  fire(direction: Point): void;
  chat(): void;
}

export function listen(stage: HTMLElement, actions: Actions): void {
  const held = new Set<string>();
  let moving: Point = { x: 0, y: 0 };
  let facing: Point = { x: 1, y: 0 };
  let firedAt = -fireTime;
  let touch: (Point & { id: number; dragged: boolean }) | undefined;

  // Only changes are sent: the server keeps a player going.
  const move = (direction: Point) => {
    if (direction.x === moving.x && direction.y === moving.y) return;
    moving = direction;
    if (direction.x || direction.y) facing = direction;
    actions.move(direction);
  };
  const followKeys = () => {
    const sum = (axis: keyof Point) => Math.sign([...held].reduce((n, key) => n + (directions[key]?.[axis] ?? 0), 0));
    move({ x: sum("x"), y: sum("y") });
  };
  const fire = (direction: Point) => {
    if (performance.now() - firedAt < fireTime || !(direction.x || direction.y)) return;
    firedAt = performance.now();
    facing = direction;
    actions.fire(direction);
  };
  const fireAt = ({ clientX, clientY }: PointerEvent) => {
    const box = stage.getBoundingClientRect();
    fire({ x: clientX - box.left - box.width / 2, y: clientY - box.top - box.height / 2 });
  };

  addEventListener("keydown", (event) => {
    // A control with the focus keeps the keys that it uses, and only the chat box uses letters.
    const typing = event.target instanceof HTMLInputElement && event.target.type === "text";
    const free = event.target === stage || event.target === document.body || (event.code.startsWith("Key") && !typing);
    if (!free || event.ctrlKey || event.metaKey || event.altKey) return;
    if (directions[event.code]) held.add(event.code);
    else if (event.code === "Space") fire(facing);
    else if (event.key === "Enter") actions.chat();
    else return;
    event.preventDefault();
    followKeys();
  });
  addEventListener("keyup", (event) => {
    if (held.delete(event.code)) followKeys();
  });
  addEventListener("blur", () => {
    held.clear();
    followKeys();
  });

  stage.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "touch" && !touch) {
      touch = { id: event.pointerId, x: event.clientX, y: event.clientY, dragged: false };
    } else if (event.button === 0) fireAt(event);
  });
  stage.addEventListener("pointermove", (event) => {
    if (touch?.id !== event.pointerId) return;
    const [x, y] = [event.clientX - touch.x, event.clientY - touch.y];
    if (Math.hypot(x, y) < dragDistance) return;
    touch.dragged = true;
    const angle = (Math.round((Math.atan2(y, x) / Math.PI) * 16) * Math.PI) / 16; // 32 directions, so few changes
    move({ x: Math.cos(angle), y: Math.sin(angle) });
  });
  const release = (event: PointerEvent) => {
    if (touch?.id !== event.pointerId) return;
    if (!touch.dragged && event.type === "pointerup") fireAt(event);
    touch = undefined;
    followKeys();
  };
  stage.addEventListener("pointerup", release);
  stage.addEventListener("pointercancel", release);
}
