// Every stream that can be received, by the scheme of its address.
import { invalidOption } from "../../core/errors.ts";
import { openDectris1 } from "./dectris1.ts";
import { openDectris2 } from "./dectris2.ts";
import { openMerlin } from "./merlin.ts";
import type { OpenParser } from "./protocol.ts";

export interface Protocol {
  readonly port: number;
  readonly open: OpenParser;
  /** Dectris's streams say when a series ends, and deal their messages out among all who listen. */
  readonly isDectris: boolean;
}

export const PROTOCOLS: Readonly<Record<"dectris" | "dectris1" | "merlin", Protocol>> = {
  dectris: { port: 31001, open: openDectris2, isDectris: true },
  dectris1: { port: 9999, open: openDectris1, isDectris: true },
  merlin: { port: 6342, open: openMerlin, isDectris: false },
};

export type ProtocolName = keyof typeof PROTOCOLS;

export interface Address {
  readonly protocol: ProtocolName;
  readonly host: string;
  readonly port: number;
}

/** Undefined for a path. */
export function addressOf(source: string): Address | undefined {
  if (!/^[a-z][a-z\d]+:\/\//i.test(source)) return undefined;
  const url = URL.parse(source);
  const protocol = url?.protocol.slice(0, -1) as ProtocolName;
  const hasMore = url?.username || url?.search || url?.hash || !["", "/"].includes(url?.pathname ?? "");
  if (!url?.hostname || hasMore || url.port === "0" || !Object.hasOwn(PROTOCOLS, protocol))
    throw invalidOption(`${source} is not dectris://HOST[:PORT], dectris1://HOST[:PORT] or merlin://HOST[:PORT]`);
  return { protocol, host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || PROTOCOLS[protocol].port) };
}
