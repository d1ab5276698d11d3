// What the reader is busy with, which an update must leave alone.

const pointerRest = 2000;

let pointed: { at: number; target: Node } | undefined;

for (const type of ["pointermove", "pointerdown", "wheel"]) {
  addEventListener(
    type,
    ({ target }) => {
      pointed = { at: performance.now(), target: target as Node };
    },
    { passive: true },
  );
}

export function hasSelection(node: Node): boolean {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

export function inUse(element: Element): boolean {
  return element.contains(document.activeElement) || hasSelection(element);
}

/** Tells whether rows would move from under the reader's pointer, caret or eyes. */
export function watched(list: Element): boolean {
  const aiming = pointed !== undefined && performance.now() - pointed.at < pointerRest && list.contains(pointed.target);
  if (aiming || list.getAttribute("data-rows") !== "hold") return aiming;
  const scrolled = (list.closest(".scroll")?.scrollTop ?? 0) > 0;
  return scrolled || hasSelection(list) || list.querySelector(":focus-visible") !== null;
}
