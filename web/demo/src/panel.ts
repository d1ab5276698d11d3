// The text around the map.

import { inView, type Scene } from "./draw.js";
import { byId, element, setText } from "./page.js";
import type { ChatLine, Score, Settings } from "./wire.js";

const maxChatLines = 100;
const topScores = 5;

export function showChat({ name, text }: ChatLine): void {
  const log = byId("chat-log");
  const following = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  log.append(element("p", "", element("bdi", "who", name), " ", element("bdi", "", text)));
  if (log.children.length > maxChatLines) log.firstElementChild?.remove();
  if (following) log.scrollTop = log.scrollHeight;
}

let toastTimer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string): void {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 3000);
}

export function showAmmo(count: number): void {
  const rounds = byId("ammo");
  rounds.ariaLabel = `${count} rounds`;
  for (const [n, round] of [...rounds.children].entries()) round.classList.toggle("spent", n >= count);
}

/** Leaves alone what is as before, since the player may have changed that control and not been answered yet. */
export function showSettings({ policy, bots }: Settings, before?: Settings): void {
  if (policy !== before?.policy) byId<HTMLInputElement>(`policy-${policy}`).checked = true;
  if (bots === before?.bots) return;
  byId<HTMLInputElement>("bots").valueAsNumber = bots;
  byId("bot-count").textContent = `${bots}`;
}

/** Lists the leaders, and the player in the last row if not among them. */
export function showScores(scores: Map<number, Score>, myId: number): void {
  const ranked = [...scores].sort(([a, x], [b, y]) => y.points - x.points || a - b);
  const last = Math.max(
    topScores - 1,
    ranked.findIndex(([id]) => id === myId),
  );
  const rows = ranked.flatMap(([id, { name, points }], n) => {
    if (n >= topScores - 1 && n !== last) return [];
    const cells = [element("span", "", `${n + 1}`), element("bdi", "", name), element("b", "", `${points}`)];
    return element("li", id === myId ? "mine" : "", ...cells);
  });
  byId("scores").replaceChildren(...rows);
}

export function showKnown(scene: Scene, bytesPerSecond: number): void {
  const visible = scene.actors.filter((actor) => inView(actor, scene));
  setText(byId("known"), `${scene.actors.length}`);
  setText(byId("on-screen"), `${visible.length}`);
  setText(byId("rate"), (bytesPerSecond / 1000).toFixed(1));
  // The canvas's content for those who cannot see it.
  const ships = visible.filter((actor) => actor.kind !== "drone");
  byId("nearby").replaceChildren(
    ...ships.map(({ name, x, y }) => element("li", "", `${name} at ${Math.round(x)}, ${Math.round(y)}`)),
  );
}
