// Resident frames as one more source.
import type { Backend, Reduced, Reduction } from "../../compute/backend.ts";
import type { Device } from "../../compute/cpu/device.ts";
import { guardedPass } from "../../compute/guard.ts";
import { type FrameBlock, rawBlock } from "../../core/blocks.ts";
import type { Control } from "../../core/control.ts";
import { sameShape } from "../../core/geometry.ts";
import type { Chunking, FrameRequest, FrameStore, SavedRuns } from "../../io/source.ts";
import { chunkingOf, framesPerBlock } from "../../io/stores.ts";
import { checkUnchanged } from "../unchanged.ts";
import type { Acquisition, View } from "../view.ts";
import type { Runs, Totals } from "./runs.ts";
import { isWholeScan, Shortcuts } from "./shortcuts.ts";

export interface Resident {
  readonly runs: Runs;
  readonly totals: Totals;
  /** Present while the runs are still in a file. */
  readonly saved?: SavedRuns;
  /** What errors call it. */
  readonly name: string;
  deviceWith(threads: number | undefined): Promise<Device>;
}

export type ResidentStore = FrameStore & Pick<Acquisition["store"], "shortcut"> & { readonly resident: Resident };

/** The resident frames behind a view, if it selects just those, with their stored values. */
export function wholeResidentOf(view: View): Resident | undefined {
  const { resident, detectorShape } = view.acquisition.store as Partial<ResidentStore> & FrameStore;
  const whole = isWholeScan(view) && sameShape(view.detectorShape, detectorShape) && view.policy === "keep";
  return whole && !view.flatField ? resident : undefined;
}

export function residentStore(resident: Resident): ResidentStore {
  const { runs, totals, name } = resident;
  const { frameCount, detectorShape, dtype, blockFrames, frameBytes } = runs;
  const shortcuts = new Shortcuts(runs, totals);

  /** Reading holds one decoded block, and strips of it on their way. */
  function chunking(): Chunking {
    const heldBytes = Math.min(frameCount, blockFrames) * frameBytes + 4 * framesPerBlock(frameBytes) * frameBytes;
    return { ...chunkingOf({ frameCount, detectorShape, dtype }), spanFrames: blockFrames, heldBytes };
  }

  async function* blocks({ frames, targets, window, threads }: FrameRequest): AsyncGenerator<FrameBlock> {
    const device = await resident.deviceWith(threads);
    const perStrip = Math.min(frames.length, framesPerBlock(frameBytes));
    using decoded = device.allocate(Math.min(frames.length, blockFrames) * frameBytes);
    const bytes = new Uint8Array(perStrip * frameBytes);
    for (let start = 0, end = 0; start < frames.length; start = end) {
      const block = Math.floor(frames[start] / blockFrames);
      while (end < frames.length && end - start < blockFrames && frames[end] < (block + 1) * blockFrames) end++;
      const inBlock = frames.slice(start, end).map((frame) => frame % blockFrames);
      await runs.decode(device, block, inBlock, window, decoded);
      for (let first = start; first < end; first += perStrip) {
        const last = Math.min(end, first + perStrip);
        const strip = decoded.readInto(bytes.subarray(0, (last - first) * frameBytes), (first - start) * frameBytes);
        yield rawBlock(name, dtype, strip, frames.subarray(first, last), targets.subarray(first, last));
      }
    }
  }

  function shortcut(
    view: View,
    reduction: Reduction,
    backend: Pick<Backend, "name" | "threads">,
    control: Control,
  ): Promise<Reduced> | undefined {
    // Throws if it is closed.
    void runs.handle;
    if (backend.name !== "cpu" || !shortcuts.serve(view, reduction)) return undefined;
    return guardedPass({ checkFiles: () => checkUnchanged(view.acquisition) }, async () =>
      shortcuts.reduce(await resident.deviceWith(backend.threads), view, reduction, control),
    );
  }

  return { frameCount, detectorShape, dtype, resident, chunking, blocks, shortcut };
}
