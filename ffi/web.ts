// What the HTTP service needs of the runtime: a socket on loopback, TypeScript for a browser, and the collector.
import * as nodeModule from "node:module";
import { runtime } from "./runtime.ts";

/** The request's signal aborts if the client goes away. */
type Handler = (request: Request) => Response | Promise<Response>;

interface DenoApi {
  serve(options: object, handler: Handler): { addr: { port: number } };
}

export const LOOPBACK = "127.0.0.1";

/** Returns the port. 0 takes any that is free. */
export function listen(port: number, handle: Handler): number {
  if (runtime.name === "bun") {
    // A request may wait in silence for a long load.
    const server = Bun.serve({
      hostname: LOOPBACK,
      port,
      fetch: handle,
      idleTimeout: 0,
      maxRequestBodySize: 64 * 2 ** 20,
      development: false,
    });
    return server.port as number;
  }

  const options = { hostname: LOOPBACK, port, onListen: () => {} };
  const server = (globalThis as unknown as { Deno: DenoApi }).Deno.serve(options, handle);
  return server.addr.port;
}

export function withoutTypes(source: string): string {
  return runtime.name === "bun"
    ? new Bun.Transpiler({ loader: "ts" }).transformSync(source)
    : nodeModule.stripTypeScriptTypes(source);
}

let collectorOfV8: (() => void) | undefined;

/** Only contexts that are made after the flag is set have it. */
function exposeCollector(): () => void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
  return process.getBuiltinModule("node:vm").runInNewContext("gc");
}

/** Arrays that nothing refers to still count as the process's memory until this runs. */
export function collectGarbage(): void {
  if (runtime.name === "bun") return void Bun.gc(true);
  collectorOfV8 ??= exposeCollector();
  collectorOfV8();
}
