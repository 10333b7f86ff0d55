// A step that was not repeated when its acquisition changed must not pass for a result of the new frames.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { writeFailure } from "../../core/errors.ts";
import { rename } from "../../core/writing/rename.ts";
import { firstInputOf, type Origin, type SourceRecord, sha256 } from "../../dataset/provenance.ts";
import { OUTDATED } from "../../output/bundle/format.ts";
import { isSameOwner, type Owner, ownerOf } from "../../output/bundle/owner.ts";
import { recordIn } from "./step-folder.ts";

/** Changes with the frames or the way that they are read, and not with a move or a change of permissions. */
export function stateOf({ files, reading }: Pick<Origin, "files" | "reading">): string {
  const contents = files.map(({ path, bytes, modifiedNs }) => [basename(path), bytes, modifiedNs]);
  return sha256(JSON.stringify([contents, reading]));
}

/** Undefined for a folder that is no step of this source, or does not say. */
function stateIn(folder: string, source: SourceRecord): string | undefined {
  const bundle: (Owner & { key?: string }) | undefined = ownerOf(folder);
  if (!bundle) return recordIn(folder)?.sourceState;
  const own = firstInputOf(bundle.source);
  if (!isSameOwner({ ...bundle, source: own }, { operation: bundle.operation, source })) return undefined;
  // A bundle without a key does not record how its file was read.
  return stateOf(bundle.key ? own : { ...own, reading: source.reading });
}

/** They may be all that is left of the earlier frames, so they are renamed and not removed. */
export function markOutdatedSteps(bundle: string, source: SourceRecord): void {
  const now = stateOf(source);
  try {
    for (const name of readdirSync(bundle).filter((each) => !each.includes(OUTDATED) && !each.startsWith("."))) {
      const folder = join(bundle, name);
      if ((stateIn(folder, source) ?? now) === now) continue;
      let aside = folder + OUTDATED;
      for (let count = 2; existsSync(aside); count++) aside = `${folder}${OUTDATED}-${count}`;
      rename(folder, aside);
    }
  } catch (error) {
    throw writeFailure(bundle, error);
  }
}
