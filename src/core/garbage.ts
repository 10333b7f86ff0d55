// A runtime collects its garbage when its own heap has grown, and knows nothing of a budget. Arrays that nothing
// refers to can then outweigh those in use.
import { collectGarbage } from "../../ffi/web.ts";

/** A collection takes some milliseconds, so it must have this much to gain. */
const LEAST_GROWTH_BYTES = 8 * 2 ** 20;
/** The share of the room that garbage may take. The rest is for what the next step allocates at once. */
const SHARE_OF_ROOM = 0.2;

let budgetBytes = Number.POSITIVE_INFINITY;
let leastBytes = 0;
let isLasting = false;

/** A budget is for the whole process, so the latest one holds for all that follows, such as saving the result. */
export function collectWithin(bytes: number): void {
  if (!isLasting) budgetBytes = bytes;
}

/** For a server, whose operations run side by side, each with a share of this budget. */
export function alwaysCollectWithin(bytes: number): void {
  budgetBytes = bytes;
  isLasting = true;
}

/** For the gaps between steps of work. Under a generous budget it never collects. */
export function collectIfTight(): void {
  const residentBytes = process.memoryUsage.rss();
  leastBytes = Math.min(leastBytes, residentBytes);
  if (residentBytes - leastBytes < Math.max(LEAST_GROWTH_BYTES, SHARE_OF_ROOM * (budgetBytes - leastBytes))) return;
  collectGarbage();
  leastBytes = process.memoryUsage.rss();
}

/** So many items leave a few MiB of small objects behind. */
const ITEMS_PER_LOOK = 4096;

/** A loop over a whole scan, whose garbage would otherwise pile up until it ends. */
export function forEachIndex(length: number, visit: (index: number) => void): void {
  for (let index = 0; index < length; index++) {
    if (index % ITEMS_PER_LOOK === ITEMS_PER_LOOK - 1) collectIfTight();
    visit(index);
  }
}
