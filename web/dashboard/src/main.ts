import { start } from "./live.js";
import { revealPicked, submit, visit } from "./navigate.js";
import { timeAt } from "./timeline.js";

const typingPause = 150;

const samePage = (url: URL): boolean => url.pathname.replace(/\/$/, "") === location.pathname.replace(/\/$/, "");

addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const target = event.target as Element;
  const at = timeAt(event);
  const link = target.closest("a");
  if (at !== undefined) {
    const url = new URL(location.href);
    url.searchParams.set("at", String(at));
    void visit(url);
  } else if (link?.ariaDisabled === "true") {
    event.preventDefault();
  } else if (link && samePage(new URL(link.href))) {
    event.preventDefault();
    void visit(new URL(link.href));
  } else if (!link && getSelection()?.isCollapsed) {
    target.closest("tr")?.querySelector<HTMLElement>(".row-link")?.click();
  }
});

addEventListener("submit", (event) => {
  event.preventDefault();
  void submit(event.target as HTMLFormElement, event.submitter);
});

let typing: number | undefined;
addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || target.type !== "search") return;
  clearTimeout(typing);
  typing = setTimeout(() => target.form && submit(target.form), typingPause);
});

addEventListener("keydown", (event) => {
  const target = event.target as Element;
  if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLInputElement) return;
  const row = target.closest("tr");
  const neighbour = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  const next =
    neighbour?.querySelector<HTMLElement>(".row-link") ??
    document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!next) return;
  event.preventDefault();
  if (neighbour || next instanceof HTMLInputElement) next.focus();
  // While a flush is picked, the pick follows the arrow keys.
  if (!neighbour || document.getElementById("inspector")) next.click();
});

revealPicked();
start();
