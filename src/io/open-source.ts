// Finds a path's format in the table, and has it opened.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { invalidOption, StemkitError } from "../core/errors.ts";
import { type FileIdentity, InputFile, isFolder } from "../core/files.ts";
import { Access, NotAnAcquisition, type RawOptions, type SourceOptions, UnforeseenFailure } from "./access.ts";
import type { Format } from "./format.ts";
import { FORMATS } from "./formats/table.ts";
import type { Source } from "./source.ts";

function endsInAny(path: string, endings: readonly string[] = []): boolean {
  return endings.some((ending) => path.toLowerCase().endsWith(ending));
}

export function formatOfEnding(path: string): Format | undefined {
  return FORMATS.find(({ endings, partEndings }) => endsInAny(path, endings) || endsInAny(path, partEndings));
}

export function hasPartEnding(path: string): boolean {
  return endsInAny(path, formatOfEnding(path)?.partEndings);
}

/** Undefined for a file, and for an ordinary folder. */
export function formatOfFolder(path: string): Format | undefined {
  return FORMATS.find(({ folderMarks }) => folderMarks?.some((name) => existsSync(join(path, name))));
}

/** Undefined if neither its content nor its name tells. */
function formatOfFile(path: string): Format | undefined {
  using file = new InputFile(path);
  if (file.size === 0)
    throw new StemkitError("incomplete", "the file is empty", {
      file: path,
      nextStep: "Wait until it has been written",
    });
  return FORMATS.find((each) => each.isMarked?.(file)) ?? formatOfEnding(path);
}

function describesRaw({ rawShape, rawDtype, rawOffset, rawGap, rawBigEndian }: RawOptions): boolean {
  return Boolean(rawShape ?? rawDtype ?? rawOffset ?? rawGap ?? rawBigEndian);
}

/** A file that describes itself is never read as bare frames, so that a search with these options passes over it. */
async function openAsRaw(path: string, format: Format | undefined, options: SourceOptions): Promise<Source> {
  if (format && !endsInAny(path, format.partEndings))
    throw new NotAnAcquisition(path, `it is ${format.title}, and not bare frames`, "Leave the --raw options out");
  if (options.dataset !== undefined) throw invalidOption("bare frames have no dataset to choose");
  return (await import("./formats/raw.ts")).openRaw(path, options);
}

async function openAs(path: string, format: Format | undefined, access: Access, dataset?: string): Promise<Source> {
  if (!format) {
    (await import("./formats/unread.ts")).refuseUnread(path);
    const nextStep = `Give one of these: ${FORMATS.map(({ title }) => title).join(", ")}`;
    throw new NotAnAcquisition(path, "this is not a format that stemkit reads", nextStep);
  }
  const reader = await format.load();
  if (dataset !== undefined && !reader.choosesDataset)
    throw invalidOption(`${path} is ${format.title}, so it has no dataset to choose`);
  return await reader.openFormat(path, access, dataset);
}

function openAsOne(path: string, access: Access, options: SourceOptions): Promise<Source> {
  const format = formatOfFolder(path) ?? formatOfFile(path);
  return describesRaw(options) ? openAsRaw(path, format, options) : openAs(path, format, access, options.dataset);
}

async function openAsFrames(folder: string, access: Access, options: SourceOptions): Promise<Source> {
  if (describesRaw(options)) throw new NotAnAcquisition(folder, "this is not a file", "Give the file of bare frames");
  const { openFrameFolder } = await import("./formats/frame-folder.ts");
  return openFrameFolder(folder, access, options.dataset, (file) => openAs(file, formatOfFile(file), access));
}

/** `access` lets a caller see which files were touched even if opening fails. */
export async function openSource(
  path: string,
  options: SourceOptions,
  access: Access = new Access(options.confineTo),
): Promise<{ source: Source; files: readonly FileIdentity[] }> {
  access.touch(path);
  const isOrdinaryFolder = !formatOfFolder(path) && isFolder(path);
  const opening = (isOrdinaryFolder ? openAsFrames : openAsOne)(path, access, options);
  const source = await opening.catch((error) => {
    throw error instanceof StemkitError ? error : new UnforeseenFailure(path, error);
  });
  // Such a folder is no part of the source itself, so that results may be written into it.
  return { source, files: access.identities.filter((file) => !isOrdinaryFolder || file.path !== resolve(path)) };
}
