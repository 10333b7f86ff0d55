// Plain loops over whole images. A command runs each only a few times, so compiling it costs more than running it. Those that cost
// most have twins in native/cpu/loops that do the same arithmetic in the same order. No result depends on which one ran.

export type LoopArgument =
  number | Float64Array | Float32Array | Int32Array | Uint32Array | Uint8Array | Uint8ClampedArray;
/** It writes only to its arguments. */
type Loop = (...values: never[]) => unknown;
export type LoopRunner = (name: string, values: LoopArgument[], plain: () => unknown) => unknown;

let runner: LoopRunner | undefined;

/** While `work` runs, and so not after an `await` in it, twinned loops go to `loops`, which is a back end's. */
export function withLoops<Value>(loops: LoopRunner | undefined, work: () => Value): Value {
  const before = runner;
  runner = loops;
  try {
    return work();
  } finally {
    runner = before;
  }
}

/** `loop`, or within `withLoops` its twin of that name. It may return a number. */
export function twinned<Plain extends Loop>(name: string, loop: Plain): Plain {
  return ((...values: never[]) => (runner ? runner(name, values, () => loop(...values)) : loop(...values))) as Plain;
}
