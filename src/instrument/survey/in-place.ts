// A survey of the frames where they belong, which is not where they are stored if the camera missed a trigger.
import { area } from "../../core/geometry.ts";
import { View } from "../../dataset/view.ts";
import type { FrameRequest } from "../../io/source.ts";
import { inStoredOrder } from "../../io/stores.ts";
import type { Survey } from "./survey.ts";

/** Also gives the view in which they are in place. A position that was missed has one of the empty frames from the end. */
export async function surveyInPlace(view: View, surveyOf: (view: View) => Promise<Survey>): Promise<[View, Survey]> {
  const found = await surveyOf(view);
  const missed = found.faults.missedTriggers;
  const { acquisition } = view;
  const { store, layout } = acquisition;
  const { frameCount, detectorShape, dtype } = store;
  if (!missed?.isPlain || area(view.scanShape) !== frameCount || layout.serpentine) return [view, found];

  const { positions } = missed;
  function blocks(request: FrameRequest): ReturnType<typeof store.blocks> {
    const frames = request.frames.map((position) =>
      positions.includes(position) ? frameCount - 1 : position - positions.filter((own) => own < position).length,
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
