// The timeline moves smoothly between frames, and a click on it picks a flush.

const longestSlide = 700;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

let sliding: Animation | undefined;

const timeline = (): SVGElement | null => document.querySelector<SVGElement>("#timeline");

/** Runs change, which moves the timeline on in a jump, and then lets it catch up at the speed of time. */
export function slide(change: () => void): void {
  const before = Number(timeline()?.dataset.to);
  change();
  const svg = timeline();
  const [from, to] = [Number(svg?.dataset.from), Number(svg?.dataset.to)];
  if (!svg || to === before || stillness.matches) return;
  const { duration = 0, progress } = sliding?.effect?.getComputedTiming() ?? {};
  const behind = Math.min(to - before + Number(duration) * (1 - (progress ?? 1)), longestSlide);
  sliding?.cancel();
  if (behind > 0) sliding = svg.animate({ translate: [`${(100 * behind) / (to - from)}%`, "0%"] }, behind);
}

/** Returns the time at which a click hit the timeline, if it did. */
export function timeAt({ target, clientX }: MouseEvent): number | undefined {
  const svg = timeline();
  if (!svg?.parentElement?.contains(target as Node)) return undefined;
  const [from, to] = [Number(svg.dataset.from), Number(svg.dataset.to)];
  const { left, width } = svg.getBoundingClientRect();
  return Math.round(from + ((to - from) * (clientX - left)) / width);
}
