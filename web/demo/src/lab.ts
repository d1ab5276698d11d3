// The lab's page: send a message with any options, and watch it return.

import { type Draft, type Journey, priorities, Tracker } from "./journey.js";
import { byId, element, join, setText } from "./page.js";

const session = await join("/lab/connect");
const tracker = new Tracker(session);
const form = byId<HTMLFormElement>("compose");
const field = (name: string) => form.elements.namedItem(name) as HTMLInputElement;

function send(...drafts: Draft[]): void {
  try {
    for (const draft of drafts) tracker.send(draft);
    setText(byId("refusal"), "");
  } catch (why) {
    setText(byId("refusal"), `Not sent: ${(why as Error).message}`);
  }
}

const plain = { delivery: "ordered", channel: 0 } as const;
const experiments: Record<string, () => void> = {
  none: () => send({ ...plain, text: "score: 10", priority: "none", channel: 2 }),
  high: () => send({ ...plain, text: "fire!", priority: "high", channel: 1 }),
  low: () => send({ ...plain, text: "good game", priority: "low" }),
  latest: () =>
    send(
      ...[1, 2, 3].map((x): Draft => ({ ...plain, text: `x = ${x}`, priority: "medium", delivery: "latest", key: 7 })),
    ),
  expire: () => send({ ...plain, text: "footstep", priority: "none", delivery: "unreliable", ttl: 1500 }),
  flush: () => tracker.flush(),
};
for (const [name, run] of Object.entries(experiments)) byId(`try-${name}`).onclick = run;

/** Offers only the options that the chosen delivery has. */
function fitForm(): void {
  const delivery = field("delivery").value;
  field("channel").disabled = delivery === "reliable" || delivery === "unreliable";
  field("key").disabled = field("remove").disabled = delivery !== "latest";
  field("ttl").disabled = delivery !== "unreliable" && delivery !== "sequenced";
  setText(byId("promise"), byId<HTMLSelectElement>("delivery").selectedOptions[0].dataset.promise ?? "");
}
form.onchange = fitForm;
fitForm();

form.onsubmit = (event) => {
  event.preventDefault();
  const given = new FormData(form); // without the disabled fields
  send({
    text: field("text").value,
    priority: given.get("priority") as Draft["priority"],
    delivery: given.get("delivery") as Draft["delivery"],
    channel: Number(given.get("channel")),
    key: Number(given.get("key")),
    remove: given.has("remove"),
    ttl: Number(given.get("ttl")),
    padding: Number(given.get("padding")),
  });
};

const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
const title = (word: string): string => word[0].toUpperCase() + word.slice(1);
const waited = (j: Journey): string => duration((j.leftAt ?? performance.now()) - j.sentAt);

function route({ delivery, channel, key }: Journey): string {
  if (delivery === "reliable" || delivery === "unreliable") return title(delivery);
  return `${title(delivery)} ${channel}${delivery === "latest" ? `, key ${key}` : ""}`;
}

function story(j: Journey): string {
  if (j.leftAt === undefined) return j.priority === "none" ? "Waiting for a ride" : "Waiting";
  if (j.outcome === "replaced") return "Replaced, never sent";
  if (j.outcome === "expired") return "Expired, never sent";
  if (j.outcome === "unconfirmed" && j.backAt === undefined) return "Lost, perhaps";
  if (j.rodeWith) return `Rode out with #${j.rodeWith.number} (${title(j.rodeWith.priority)})`;
  if (j.forcedBy) return j.forcedBy === "full" ? "Left with a full buffer" : "Left with your flush";
  return {
    immediate: "Left at once",
    high: "Left at the next tick",
    medium: "Left after the hold",
    low: "Left after the hold",
    none: "Left in the place of the value it replaced",
  }[j.priority];
}

function hint(): string {
  const rider = tracker.journeys.findLast((j) => j.priority === "none" && !j.ttl);
  if (!rider) return "Send a None message. It will go into the buffer, and stay there.";
  if (rider.leftAt === undefined) return `#${rider.number} is waiting, and would wait for ever. Now send a High one.`;
  if (!rider.rodeWith) return "Send a None message, then a High one, to see it ride.";
  return `That is piggybacking: #${rider.number} waited ${waited(rider)}, then left together with #${rider.rodeWith.number}.`;
}

// Rows and chips are made once and then updated, so that their text can be selected.
const views = new Map<Journey, { row: HTMLElement; chip: HTMLElement }>();

function addView(j: Journey): void {
  const cell = (className: string, ...content: (Node | string)[]) => element("td", className, ...content);
  const row = element(
    "tr",
    "",
    cell("number", `#${j.number}`),
    cell("text", element("bdi", "", j.remove ? "(removal)" : j.text)),
    cell("how", element("span", `priority ${j.priority}`, title(j.priority)), " ", route(j)),
    ...["story", "waited", "back", "receipt"].map((name) => cell(name)),
  );
  const chip = element("span", "chip");
  byId("journeys").prepend(row);
  byId(`lane-${j.priority}`).append(chip);
  views.set(j, { row, chip });
}

function show(): void {
  tracker.look();
  for (const j of tracker.journeys) if (!views.has(j)) addView(j);
  for (const [j, { row, chip }] of views) {
    const back = j.backAt === undefined ? "" : duration(j.backAt - j.sentAt);
    for (const [n, text] of [story(j), waited(j), back, j.outcome ?? ""].entries()) {
      setText(row.children[3 + n] as HTMLElement, text);
    }
    row.classList.toggle("rode", !!j.rodeWith && j.outcome !== "replaced");
    setText(chip, `#${j.number} · ${waited(j)}`);
    chip.classList.toggle("dropped", j.outcome === "replaced" || j.outcome === "expired");
    if (j.leftAt !== undefined && !chip.classList.contains("gone")) {
      chip.classList.add("gone");
      setTimeout(() => chip.remove(), 700);
    }
    if (!tracker.journeys.includes(j)) {
      row.remove();
      views.delete(j);
    }
  }
  const top = priorities.find((priority) => tracker.waiting.some((j) => j.priority === priority));
  setText(byId("buffer-state"), top ? `${tracker.waiting.length} waiting, at priority ${title(top)}` : "Empty");
  setText(byId("hint"), hint());
}
setInterval(show, 16);
