// One call of the library within a budget, as a process of its own: call.ts NAME FILE --threads 2 --memory 200MiB
import * as stemkit from "../../mod.ts";

const [name, file, , threads, , memory] = process.argv.slice(2);
const options = { memoryBytes: Number.parseInt(memory, 10) * 2 ** 20, threads: Number(threads) };
using dataset = await stemkit.open(file);

const CALLS: Record<string, () => Promise<unknown>> = {
  load: () => stemkit.load(dataset, options),
  read: () => stemkit.read(dataset, options),
  fold: () => stemkit.fold(dataset, 0, (count, { frames }) => count + frames.shape[0], options),
  pattern: () => stemkit.pattern(dataset, "max", options),
  centerOfMass: () => stemkit.centerOfMass(dataset, options),
  virtualImages: () => stemkit.virtualImages(dataset, { bright: { kind: "disk", radiusPx: 8 } }, options),
};

try {
  await CALLS[name]();
} catch (error) {
  if (!(error instanceof stemkit.StemkitError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
