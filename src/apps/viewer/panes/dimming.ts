// Dims what is out of date. During a drag every picture is a little behind, so one that is soon replaced stays bright.
const GRACE_MS = 300;

const waiting = new WeakMap<Element, { readonly shown: unknown; readonly timer: ReturnType<typeof setTimeout> }>();

/** `shown` is what the target holds. Another starts the wait again. */
export function dimUnless(isCurrent: boolean, target: Element, shown: unknown): void {
  const before = waiting.get(target);
  if (!isCurrent && before && before.shown === shown) return;
  clearTimeout(before?.timer);
  waiting.delete(target);
  target.classList.toggle("stale", false);
  if (!isCurrent) waiting.set(target, { shown, timer: setTimeout(() => target.classList.add("stale"), GRACE_MS) });
}
