// Puts a finished bundle in its place without losing anything that was there.
import { cpSync, existsSync, linkSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { StemkitError, systemCodeOf, writeFailure } from "../../core/errors.ts";
import { sealOf } from "../../core/writing/privacy.ts";
import { rename } from "../../core/writing/rename.ts";
import { checkNotInputs, inputsOf } from "../inputs.ts";
import { BUNDLE_FORMAT, BUNDLE_VERSION, ownFilesOf, readRecord } from "./format.ts";
import { isSameOwner, OthersBundle, type Owner, ownerOf } from "./owner.ts";

/** Who wants a place, and whether it may replace another's bundle there. */
export interface Claim extends Owner {
  readonly overwrite?: boolean;
}

/** Returns the real path. Throws unless the place is free, an empty folder or a bundle that we may replace. */
export function checkDestination(folder: string, claim: Claim): string {
  const refuse = (reason: string): StemkitError =>
    new StemkitError("output", reason, { file: folder, nextStep: "Choose another folder with --out" });
  try {
    if (!existsSync(folder)) return resolve(folder);
    const path = realpathSync(folder);
    if (!statSync(path).isDirectory()) throw refuse("this is a file, and will not be overwritten");
    const manifest = readRecord(path, "manifest.json");
    // environment.json vouches for a bundle whose manifest is damaged.
    const ours = (manifest ?? readRecord(path, "environment.json"))?.format === BUNDLE_FORMAT;
    if (!ours && readdirSync(path).length > 0)
      throw refuse("this folder is not a stemkit bundle, and will not be overwritten");
    if (Number(manifest?.version) > BUNDLE_VERSION)
      throw refuse("this bundle is from a newer stemkit, and will not be overwritten");
    if (`${process.cwd()}${sep}`.startsWith(`${path}${sep}`))
      throw refuse("a bundle cannot replace the current folder");
    const owner = ownerOf(path);
    const isAnothers = owner && !isSameOwner(owner, claim);
    if (isAnothers && !claim.overwrite) throw new OthersBundle(folder, owner);
    // A result may take the place of the one of its kind that it was refitted from.
    const inputs = isAnothers ? inputsOf(claim.source) : claim.source.files;
    checkNotInputs(
      ownFilesOf(manifest).map((name) => join(path, name)),
      inputs,
    );
    return path;
  } catch (error) {
    throw writeFailure(folder, error);
  }
}

/** Files that a user or a later step has put into a folder are not ours to delete. They may be large, so they are linked. */
export function carryOver(old: string, fresh: string, own: readonly string[], within = ""): void {
  for (const entry of readdirSync(join(old, within), { withFileTypes: true })) {
    const name = join(within, entry.name);
    const from = join(old, name);
    const to = join(fresh, name);
    if (entry.isDirectory()) {
      const isNew = !existsSync(to);
      mkdirSync(to, { recursive: true });
      if (isNew) sealOf([], fresh)(to, from);
      carryOver(old, fresh, own, name);
    } else if (!own.includes(name.replaceAll(sep, "/")) && !existsSync(to)) {
      try {
        linkSync(from, to);
      } catch {
        cpSync(from, to, { preserveTimestamps: true, verbatimSymlinks: true });
      }
    }
  }
}

/** The old bundle is moved to `old`, so that the destination is at every moment whole or absent. */
export function install(fresh: string, destination: string, old: string, claim: Claim): void {
  for (let attempt = 0; ; attempt++) {
    try {
      if (existsSync(checkDestination(destination, claim))) {
        carryOver(destination, fresh, ownFilesOf(readRecord(destination, "manifest.json")));
        rmSync(old, { recursive: true, force: true });
        rename(destination, old);
      }
      rename(fresh, destination);
      return;
    } catch (error) {
      if (existsSync(old) && !existsSync(destination)) rename(old, destination);
      // Another process is installing the same bundle.
      if (attempt >= 20 || !["ENOENT", "ENOTEMPTY", "EEXIST"].includes(systemCodeOf(error) ?? "")) throw error;
    }
  }
}
