// The tuned version of some work for each frame, which the native library has by its name.
import type { Address } from "../../../ffi/runtime.ts";
import { zeros } from "../../core/arrays.ts";
import { type FrameResults, type FrameWork, startsOf } from "../frame-work.ts";
import { type Device, dtypeCode } from "./device.ts";

export function hasNativeWork(device: Device, { name }: FrameWork): boolean {
  return device.native.sk_work_exists(name) !== 0;
}

/** `resources` frees it, and must free the pass that uses it first. */
export function createWork(device: Device, work: FrameWork, resources: DisposableStack): Address {
  const { native } = device;
  const handle = device.made(native.sk_work_create(work.name, dtypeCode(work.dtype)));
  resources.defer(() => native.sk_work_free(handle));
  for (const [name, value] of Object.entries(work.parameters)) {
    const values = typeof value === "number" ? Float64Array.of(value) : new Float64Array(value);
    device.check(native.sk_work_set(handle, name, values, values.length));
  }
  return handle;
}

export function takeResults(
  device: Device,
  handle: Address,
  { dtype, summed }: FrameWork,
  positions: number,
): FrameResults {
  const lengths = new Float64Array(positions);
  device.check(device.native.sk_work_lengths(handle, lengths, positions));
  const starts = startsOf(lengths);
  const values = zeros(dtype, starts[positions]);
  device.check(device.native.sk_work_take_results(handle, values, values.byteLength));
  const totals = new Float64Array(summed);
  device.check(device.native.sk_work_totals(handle, totals, summed));
  return { starts, values, totals };
}
