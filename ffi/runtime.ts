// The one place that knows Bun from Deno.
import { createRequire } from "node:module";
import type { Address, Functions, Signature } from "./signature.ts";
import { posixSystem, type System, WINDOWS, windowsSystem } from "./system.ts";

export type { Address, Functions, Signature };

type RawFunction = (...values: unknown[]) => unknown;

interface DenoApi {
  version: { deno: string };
  dlopen(path: string, symbols: object): { symbols: Record<string, RawFunction> };
  UnsafePointer: { create(address: bigint): unknown };
  UnsafeFnPointer: new (pointer: unknown, definition: object) => { call: RawFunction };
}

interface BunApi {
  dlopen(path: string, symbols: object): { symbols: Record<string, RawFunction> };
  CFunction(definition: object): RawFunction;
}

const deno = (globalThis as { Deno?: DenoApi }).Deno;

export const runtime: { readonly name: string; readonly version: string } = deno
  ? { name: "deno", version: deno.version.deno }
  : { name: process.versions.bun ? "bun" : "node", version: process.versions.bun ?? process.versions.node };

export function librarySuffix(system: string = process.platform): string {
  return system === "win32" ? ".dll" : system === "darwin" ? ".dylib" : ".so";
}

/** The command that runs a script on this same runtime. */
export function scriptCommand(path: string): string[] {
  return deno ? [process.execPath, "run", "-A", path] : [process.execPath, path];
}

const provided = new Set<string>();

/** Makes a package's name stand for a file, wherever it is imported. Deno cannot, and looks for the installed package. */
export function provideModule(name: string, path: string): void {
  if (runtime.name !== "bun" || provided.size === provided.add(name).size) return;
  const load = async () => ({ exports: { ...(await import(path)) }, loader: "object" as const });
  Bun.plugin({ name, setup: (build) => void build.module(name, load) });
}

function bunApi(): BunApi {
  if (runtime.name !== "bun") throw new Error("native code needs Bun or Deno");
  return createRequire(import.meta.url)("bun:ffi");
}

function definitionOf([parameters, result]: Signature): object {
  const lent = deno ? "buffer" : "ptr";
  const types = parameters.map((type) =>
    type === "bytes" || type === "text" ? lent : type === "handle" ? "u64" : type,
  );
  const returns = result === "handle" || result === "text" ? "u64" : result;
  return deno ? { parameters: types, result: returns } : { args: types, returns };
}

function withText(call: RawFunction, [parameters, result]: Signature): RawFunction {
  if (result !== "text" && !parameters.includes("text")) return call;
  return (...values) => {
    const returned = call(...values.map((value) => (typeof value === "string" ? Buffer.from(`${value}\0`) : value)));
    return result === "text" ? readText(returned as Address) : returned;
  };
}

function openWithRuntime<Table extends Record<string, Signature>>(path: string, table: Table): Functions<Table> {
  const entries = Object.entries(table);
  const definitions = Object.fromEntries(entries.map(([name, signature]) => [name, definitionOf(signature)]));
  const { symbols } = (deno ?? bunApi()).dlopen(path, definitions);
  const bound = Object.fromEntries(entries.map(([name, signature]) => [name, withText(symbols[name], signature)]));
  return bound as unknown as Functions<Table>;
}

let loadedSystem: System | undefined;

function system(): System {
  loadedSystem ??= (WINDOWS ? windowsSystem : posixSystem)(openWithRuntime);
  return loadedSystem;
}

export function readBytes(address: Address, length: number): Uint8Array {
  const bytes = new Uint8Array(new ArrayBuffer(length));
  if (length > 0) system().copy(bytes, address, length);
  return bytes;
}

export function readText(address: Address): string {
  return address === 0n ? "" : new TextDecoder().decode(readBytes(address, Number(system().textLength(address))));
}

/** Bun keeps `process.env` to itself, so native libraries would not see a change to it. */
export function setNativeVariable(name: string, value: string): void {
  system().setVariable(name, value);
}

function functionAt(address: Address, signature: Signature): RawFunction {
  const definition = definitionOf(signature);
  if (!deno) return withText(bunApi().CFunction({ ...definition, ptr: Number(address) }), signature);
  const pointer = new deno.UnsafeFnPointer(deno.UnsafePointer.create(address), definition);
  return withText((...values) => pointer.call(...values), signature);
}

/** The same for a worker, which cannot be sent a function. It passes no text. */
export function functionAsText(address: Address, signature: Signature): string {
  const definition = JSON.stringify(definitionOf(signature));
  if (!deno) return `require("bun:ffi").CFunction({ ...${definition}, ptr: ${address} })`;
  const pointer = `new Deno.UnsafeFnPointer(Deno.UnsafePointer.create(${address}n), ${definition})`;
  return `((pointer) => pointer.call.bind(pointer))(${pointer})`;
}

/** A shared library. It is never unloaded: its threads may outlive any one use of it. */
export class Library {
  readonly path: string;
  readonly #handle: Address;

  constructor(path: string) {
    this.path = path;
    this.#handle = system().load(path);
  }

  /** 0 if the library has no such symbol. */
  address(name: string): Address {
    return system().find(this.#handle, name);
  }

  /** Each function is bound when first used, which keeps start-up short and lets a table list optional ones. */
  bind<Table extends Record<string, Signature>>(table: Table): Functions<Table> {
    const functions = {};
    for (const [name, signature] of Object.entries(table)) {
      const get = (): RawFunction => {
        const address = this.address(name);
        if (address === 0n) throw new Error(`${this.path} has no function ${name}`);
        const value = functionAt(address, signature);
        Object.defineProperty(functions, name, { value });
        return value;
      };
      Object.defineProperty(functions, name, { configurable: true, get });
    }
    return functions as Functions<Table>;
  }
}
