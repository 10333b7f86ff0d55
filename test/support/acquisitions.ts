// Small simulated acquisitions, made once each.
import { join } from "node:path";
import { open, simulate } from "../../mod.ts";
import { readNpy, scratch } from "./tools.ts";

const made = new Map();

export function acquisition(options) {
  const key = JSON.stringify(options);
  const make = async () => {
    const prefix = join(scratch(), "scan");
    const { path, truth } = await simulate(prefix, {
      detectorShape: [33, 36],
      radiusPx: 8.3,
      cellSteps: 32,
      stepAngstrom: 0.22,
      ...options,
    });
    return { path, truth, dataset: await open(path), phase: readNpy(`${prefix}_phase.npy`).data };
  };
  if (!made.has(key)) made.set(key, make());
  return made.get(key);
}

export function astigmatismApart(a, b) {
  const vector = ({ C12 = 0, phi12 = 0 }) => [C12 * Math.cos(2 * phi12), C12 * Math.sin(2 * phi12)];
  return Math.hypot(vector(a)[0] - vector(b)[0], vector(a)[1] - vector(b)[1]);
}
