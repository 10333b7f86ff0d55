// Properties of the streams' parsers. STEMKIT_FUZZ_RUNS makes a long run of it.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { cborMessage, multipart, Tagged } from "../../src/apps/simulate/messages.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { Inbox } from "../../src/io/streams/connection.ts";
import { Malformed } from "../../src/io/streams/protocol.ts";
import { PROTOCOLS } from "../../src/io/streams/table.ts";
import { openingOf, PROTOCOL_NAMES, scanOf, seriesOf } from "../support/live.ts";

const runs = (usual) => ({ numRuns: Number(process.env.STEMKIT_FUZZ_RUNS ?? usual) });
const SCAN = scanOf([1, 3, 6, 5]);

/** All that a parser hands on from these pieces. It may give up only by throwing `Malformed`. */
function heardFrom(protocol, pieces, sent = []) {
  const heard = [];
  const listener = {
    start: (series) => heard.push(["start", series]),
    end: (id) => heard.push(["end", id]),
    refuse: (cause) => heard.push(["refused", cause]),
    frame(id, number, kind, bytes, spans) {
      const [start, end] = spans;
      if (!(Number.isSafeInteger(number) && number >= 0 && start >= 0 && start < end && end <= bytes.length))
        throw new Error(`frame ${number} lies from ${start} to ${end}`);
      heard.push(["frame", id, number, kind, bytes.toString("hex", start, end)]);
    },
  };
  const inbox = new Inbox(PROTOCOLS[protocol].open(listener, (bytes) => sent.push(bytes)));
  try {
    for (const piece of pieces) inbox.add(piece);
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    heard.push(["gave up", error.message]);
  }
  return heard;
}

function cutAt(bytes, places) {
  const edges = [0, ...places.map((place) => place % bytes.length).sort((a, b) => a - b), bytes.length];
  return edges.slice(1).map((end, i) => bytes.subarray(edges[i], end));
}

const place = fc.noBias(fc.nat(2 ** 20));
/** Bytes that mean something to CBOR, JSON or Merlin are likelier than others. */
const byte = fc.oneof(
  fc.nat(255),
  fc.constantFrom(...Buffer.from('\x00\x1b\x5b\x7f\x9f\xbf\xd8\xf9\xff09,"{[-e', "latin1")),
);
const edits = fc.array(fc.tuple(place, fc.nat(3), fc.array(byte, { maxLength: 4 })), { minLength: 1, maxLength: 4 });

function edited(bytes, changes) {
  return changes.reduce((whole, [where, removed, added]) => {
    const at = where % (whole.length + 1);
    return Buffer.concat([
      whole.subarray(0, at),
      Buffer.from(added),
      whole.subarray(at + (removed === 3 ? added.length : removed)),
    ]);
  }, bytes);
}

/** The parts of a message, without their framing. */
function partsOf(protocol, message) {
  if (protocol === "merlin") return [message.subarray(15)];
  if (message.length === 0) return [];
  const [start, length] = message[0] & 2 ? [9, message.readUInt32BE(5)] : [2, message[1]];
  return [message.subarray(start, start + length), ...partsOf(protocol, message.subarray(start + length))];
}

describe.each(PROTOCOL_NAMES)("%s", (protocol) => {
  const series = seriesOf(protocol, SCAN, { mask: bytesOf(new Uint32Array(30)), energyEv: 0.5 });
  const opening = openingOf(protocol);
  const whole = Buffer.concat([opening, series.whole()]);
  const expected = heardFrom(protocol, [whole]);

  test("where the network cuts the stream makes no difference", () => {
    expect(expected.filter(([kind]) => kind === "frame").map(([, , number]) => number)).toEqual([0, 1, 2]);
    expect(heardFrom(protocol, cutAt(whole, [...whole.keys()]))).toEqual(expected);
    fc.assert(
      fc.property(
        fc.array(place),
        (places) => void expect(heardFrom(protocol, cutAt(whole, places))).toEqual(expected),
      ),
      runs(100),
    );
  });

  test("damage anywhere is only ever refused", () => {
    fc.assert(
      fc.property(edits, place, (changes, cut) => void heardFrom(protocol, cutAt(edited(whole, changes), [cut]))),
      runs(1000),
    );
  });

  test("damage inside one message leaves the next frame as it was", () => {
    const after = series.image(2);
    const [lastFrame] = heardFrom(protocol, [opening, after]);
    const messages = fc.constantFrom(series.start, series.image(1), series.image(1), series.end);
    const framed = (parts) =>
      protocol === "merlin"
        ? Buffer.concat([Buffer.from(`MPX,${String(parts[0].length + 1).padStart(10, "0")},`), parts[0]])
        : multipart(...parts);
    fc.assert(
      fc.property(messages, place, edits, (message, which, changes) => {
        const parts = partsOf(protocol, message);
        const damaged = framed(parts.with(which % parts.length, edited(parts[which % parts.length], changes)));
        expect(heardFrom(protocol, [opening, series.image(0), damaged, after]).at(-1)).toEqual(lastFrame);
      }),
      runs(1000),
    );
  });
});

test("Stream V2's fields may be of any CBOR that it does not know, and its numbers of any width", () => {
  const { item } = fc.letrec((tie) => ({
    item: fc.oneof(
      { maxDepth: 4 },
      ...[fc.nat(), fc.double(), fc.string({ unit: "binary" }), fc.uint8Array(), fc.array(tie("item"))],
      fc.dictionary(fc.string(), tie("item")),
      fc.tuple(fc.nat(), tie("item")).map(([tag, content]) => new Tagged(tag, content)),
    ),
  }));
  const startOf = (message) => heardFrom("dectris", [openingOf("dectris"), message])[0][1];
  fc.assert(
    fc.property(item, fc.integer({ min: 1 }), (user_data, count) => {
      expect(startOf(cborMessage("start", { id: 7 }, { user_data, number_of_images: count })).frameCount).toBe(count);
    }),
    runs(200),
  );
  // A map, an array and text whose lengths are not told, then floats of 16 and 32 bits, and an integer of 64.
  const fields =
    "\x64type\x65start\x61x\x9f\x7f\x61a\xff\xf6\xff\x6aframe_time\xf9\x38\x00\x6fincident_energy\xfa\x48\x43\x50\x00\x69series_id\x1b\0\0\0\x01\0\0\0\0";
  const said = startOf(multipart(Buffer.from(`\xbf${fields}\xff`, "latin1")));
  expect(said).toMatchObject({ frameSeconds: 0.5, energyEv: 200_000, id: 2 ** 32 });
  expect(startOf(multipart(Buffer.from(`\xa2\x64type\x65start\x61x${"\x81".repeat(1e5)}`, "latin1")))).toContain(
    "too deeply",
  );
});

test("ZeroMQ's heartbeat is answered, and a socket of another type is left", () => {
  const sent = [];
  heardFrom("dectris", [openingOf("dectris"), Buffer.from("\x04\x09\x04PING\0\x05hi")], sent);
  expect(sent.at(-1).toString()).toBe("\x04\x07\x04PONG" + "hi");
  const publisher = Buffer.from(openingOf("dectris").toString("latin1").replace("PUSH", "XPUB"), "latin1");
  expect(heardFrom("dectris", [publisher])).toEqual([["gave up", "its ZeroMQ socket is XPUB, not PUSH"]]);
});
