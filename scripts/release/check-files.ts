// What can be known of a release's programs without running them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SYMBOLS } from "../../ffi/native.ts";
import type { Platform } from "./platforms.ts";
import { signatureFaults } from "./signature.ts";
import { execute, python } from "./tools.ts";

interface Facts {
  readonly system: string;
  readonly arch: string;
  readonly exports: readonly string[];
  readonly needs: readonly string[];
  /** The version of glibc or of macOS. */
  readonly oldest?: readonly number[];
}

/** What a system has when nothing has been installed on it. */
const ALWAYS_THERE = {
  linux: /^(lib(c|m|dl|rt|pthread)\.so|ld-linux)/,
  darwin: /^\/(usr\/lib|System\/Library)\//,
  win32:
    /^(api-ms-win-.*|kernel32|ntdll|bcryptprimitives|advapi32|crypt32|iphlpapi|ole32|oleaut32|user32|userenv|ws2_32|wsock32)\.dll$/i,
};

export function checkSignature(path: string, { arch }: Platform): void {
  const faults = signatureFaults(readFileSync(path));
  // Apple's Arm processors run nothing that is unsigned.
  assert(faults || arch !== "arm64", `${path} is not signed`);
  assert(!faults?.length, `${path} has a bad signature: ${faults?.join(", and ")}`);
}

/** Returns a line on what it needs. */
export function checkProgram(path: string, platform: Platform, exported: readonly string[] = []): string {
  const facts: Facts = JSON.parse(execute([python(), join(import.meta.dirname, "inspect_binary.py"), path]));
  assert.deepEqual([facts.system, facts.arch], [platform.system, platform.arch], `${path} is for another platform`);
  const missing = exported.filter((name) => !facts.exports.includes(name));
  assert(missing.length === 0, `${path} does not export ${missing.join(", ")}`);
  const foreign = facts.needs.filter((name) => !ALWAYS_THERE[platform.system].test(name));
  assert(foreign.length === 0, `${path} needs ${foreign.join(", ")}`);
  const oldest = facts.oldest?.slice(0, 2).join(".");
  const promised = /\d+\.\d+$/.exec(platform.zigTarget)?.[0];
  assert(
    !promised || Bun.semver.order(`${oldest}.0`, `${promised}.0`) <= 0,
    `${path} needs version ${oldest} of its system`,
  );
  if (platform.system === "darwin") checkSignature(path, platform);
  return `${facts.arch}${oldest ? `, from ${oldest} on` : ""}, needs ${facts.needs.join(" ")}`;
}

export function checkLibrary(path: string, platform: Platform): string {
  return checkProgram(path, platform, Object.keys(SYMBOLS));
}
