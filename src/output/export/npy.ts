// Frames as .npy, with their calibration in a note beside them.
import { writeFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { bytesOf } from "../../core/arrays.ts";
import { InputFile } from "../../core/files.ts";
import { npyHeader } from "../../core/npy.ts";
import { notePathOf } from "../../io/formats/npy.ts";
import { noteText, sampleOf } from "../../io/note.ts";
import type { Frames, Output } from "./output.ts";

/** Writing is the slower part, so each strip is written while the next is read. */
async function appendStrips(path: string, frames: Frames): Promise<void> {
  let writing = Promise.resolve();
  try {
    for await (const strip of frames.strips()) {
      await writing;
      writing = appendFile(path, bytesOf(strip));
      // A failure is met at the next await, and until then must not count as unhandled.
      writing.catch(() => {});
    }
  } finally {
    await writing;
  }
}

export function npyOutput(path: string, frames: Frames): Output {
  const name = basename(path);
  async function write(folder: string): Promise<void> {
    writeFileSync(join(folder, name), npyHeader(frames.dtype, [...frames.scanShape, ...frames.detectorShape]));
    await appendStrips(join(folder, name), frames);
    using written = new InputFile(join(folder, name));
    writeFileSync(join(folder, notePathOf(name)), noteText({ ...frames, sampleCrc32: sampleOf(written) }));
  }
  return { names: [notePathOf(name), name], write };
}
