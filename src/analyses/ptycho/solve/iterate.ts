// Runs a solver to its end, with its progress, and with previews for whoever asks.
import type { Control } from "../../../core/control.ts";
import { formatNumber } from "../../../core/text.ts";
import { expectedPasses } from "./schedule.ts";
import type { Solver } from "./solver.ts";

export interface Onlooker {
  /** The result so far. */
  preview?(): Promise<object>;
  afterStep?(): Promise<void>;
}

function formatTime(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${formatNumber(seconds / 3600, 2)} h`;
}

export async function iterate(solver: Solver, control: Control, onlooker: Onlooker = {}): Promise<void> {
  const beganMs = performance.now();
  const passesBefore = solver.passesDone;
  let wanted: PromiseWithResolvers<object> | undefined;
  let ended = false;
  const preview = (): Promise<object> => {
    if (ended) return Promise.reject(new Error("the iteration has ended, so there is no preview"));
    wanted ??= Promise.withResolvers();
    return wanted.promise;
  };
  async function answer(): Promise<void> {
    if (!wanted || !onlooker.preview) return;
    wanted.resolve(await onlooker.preview());
    wanted = undefined;
  }

  let fraction = 0;
  try {
    while (!solver.isDone) {
      await solver.step({ signal: control.signal });
      if (!solver.isDone) await onlooker.afterStep?.();
      const { losses, lastPass } = solver.course;
      const passes = expectedPasses(solver.course);
      const secondsPerPass = (performance.now() - beganMs) / 1000 / Math.max(1e-3, solver.passesDone - passesBefore);
      const note = [
        `pass ${Math.min(passes, losses.length + 1)} of ${lastPass === undefined ? "about " : ""}${passes}`,
        ...losses.slice(-1).map((loss) => `loss ${formatNumber(loss, 4)}`),
        `${formatTime(secondsPerPass * (passes - solver.passesDone))} left`,
      ].join(", ");
      fraction = Math.max(fraction, solver.passesDone / passes);
      control.advance?.(fraction, { note, preview: onlooker.preview && preview });
      await answer();
    }
  } catch (error) {
    wanted?.reject(error);
    throw error;
  } finally {
    ended = true;
  }
}
