// Keeps the parts of an analysis as bundles side by side, each reused while it is current.
import { join } from "node:path";
import type { Keeper } from "../../analyses/definition.ts";
import { invalidOption } from "../../core/errors.ts";
import { makeFolder } from "../../core/writing/staging.ts";
import { viewOf } from "../../dataset/dataset.ts";
import { checkDestination } from "./destination.ts";
import { findCurrent, type ReuseOptions } from "./reuse.ts";
import { saveBundle } from "./save.ts";

/** Each goes into `out/NAME`. */
export function bundlesIn(out: string, reuse: ReuseOptions): Keeper {
  return {
    expect(operation, datasets, otherNames) {
      const names = [...datasets.map(({ name }) => name), ...otherNames].map((name) => name.toLowerCase());
      const twice = names.find((name, i) => names.indexOf(name) !== i);
      if (twice) throw invalidOption(`two of the results are named ${twice}, so their bundles would share a folder`);
      const sources = datasets.map((dataset) => viewOf(dataset).acquisition);
      for (const source of sources)
        checkDestination(join(out, source.name), { operation, source, overwrite: reuse.overwrite });
      makeFolder(
        out,
        sources.flatMap(({ files }) => files.map(({ path }) => path)),
      );
    },
    find: (definition, dataset, options) =>
      findCurrent(join(out, dataset.name), definition, dataset, { ...reuse, ...options }),
    keep: (name, result) => saveBundle(result, join(out, name), reuse),
  };
}
