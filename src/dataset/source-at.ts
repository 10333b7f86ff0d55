// The source in a file, with a store for its frames whatever the format.
import { resolve } from "node:path";
import type { Access, SourceOptions } from "../io/access.ts";
import { openSource } from "../io/open-source.ts";

export async function sourceAt(path: string, options: SourceOptions, access?: Access): ReturnType<typeof openSource> {
  const { source, files } = await openSource(path, options, access);
  if (!source.savedRuns) return { source, files };
  const { reopenedSource } = await import("./resident/reopen.ts");
  return { source: await reopenedSource(resolve(path), source, source.savedRuns), files };
}
