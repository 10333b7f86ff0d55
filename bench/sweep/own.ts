// A user's own analysis, for the sweep's row of `run`.
import { defineAnalysis, map } from "../../mod.ts";

function countLit(frame: Float64Array): number {
  let lit = 0;
  for (let i = 0; i < frame.length; i++) lit += Number(frame[i] > 5);
  return lit;
}

export default defineAnalysis({
  name: "lit",
  summary: "map how many pixels of each frame are lit",
  options: {},
  run: async (scan, _, running) => ({ arrays: { lit: await map(scan, countLit, running) } }),
});
