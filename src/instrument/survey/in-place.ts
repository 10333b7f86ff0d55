// A survey of the frames where they belong, which is not where they are stored if the camera missed a trigger.
import { area } from "../../core/geometry.ts";
import { View } from "../../dataset/view.ts";
import type { FrameRequest } from "../../io/source.ts";
import { inStoredOrder } from "../../io/stores.ts";
import type { Survey } from "./survey.ts";

/** A survey looks for lost frames only if a glance suggests them. This looks in any case. */
export async function withLostFramesSought({ scanShape, positions }: View, found: Survey): Promise<Survey> {
  if (positions || found.faults.missedTriggers) return found;
  const { missedTriggers } = await import("../detector/faults/missed-triggers.ts");
  const missed = missedTriggers(found.centres, scanShape, found.faults.badFrames);
  return { ...found, faults: { ...found.faults, missedTriggers: missed } };
}

/** Also gives the view in which they are in place. A missed position has an empty frame from the end, or else the next frame. */
export async function surveyInPlace(view: View, surveyOf: (view: View) => Promise<Survey>): Promise<[View, Survey]> {
  const found = await surveyOf(view);
  const missed = found.faults.missedTriggers;
  const { acquisition } = view;
  const { store, layout } = acquisition;
  const { frameCount, detectorShape, dtype } = store;
  if (!missed?.isPlain || area(view.scanShape) !== frameCount || layout.serpentine) return [view, found];

  const { positions, isEndEmpty } = missed;
  function blocks(request: FrameRequest): ReturnType<typeof store.blocks> {
    const frames = request.frames.map((position) =>
      isEndEmpty && positions.includes(position)
        ? frameCount - 1
        : position - positions.filter((own) => own < position).length,
    );
    return store.blocks({ ...request, ...inStoredOrder(frames, request.targets, request.window) });
  }
  const chunking = store.chunking?.bind(store);
  const inPlace = new View(
    { ...acquisition, store: { frameCount, detectorShape, dtype, chunking, blocks } },
    view.selection,
  );
  const again = await surveyOf(inPlace);
  const faults = { ...again.faults, missedTriggers: { ...missed, isUndone: true } };
  return [inPlace, { ...again, faults, passes: found.passes + again.passes }];
}
