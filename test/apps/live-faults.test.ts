// What can go wrong between a detector and its recording. The bytes go straight to the recorder, whose clock is the test's.
import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { open, read, screen } from "../../mod.ts";
import { Recorder } from "../../src/apps/live/recording/recorder.ts";
import { Room } from "../../src/apps/live/recording/room.ts";
import { cborArray, cborMessage, multipart, Tagged } from "../../src/apps/simulate/messages.ts";
import { bytesOf } from "../../src/core/arrays.ts";
import { Random } from "../../src/core/random.ts";
import { Inbox } from "../../src/io/streams/connection.ts";
import { Malformed } from "../../src/io/streams/protocol.ts";
import { PROTOCOLS } from "../../src/io/streams/table.ts";
import { damage } from "../support/encoders.ts";
import { frameOf, openingOf, PROTOCOL_NAMES, range, scanOf, seriesOf } from "../support/live.ts";
import {
  failureOf,
  fixture,
  publicData,
  readNpy,
  runPython,
  scratch,
  withPublicData,
  withPython,
} from "../support/tools.ts";

const SCAN = scanOf([6, 8, 10, 12]);

function rig(protocol, { out = scratch(), room, ...changes } = {}) {
  const address = { protocol, host: "127.0.0.1", port: 1 };
  const settings = { address, out, scanShape: [6, 8], flyback: 0, serpentine: false, calibration: {}, ...changes };
  const [events, scans] = [[], []];
  function emit(event) {
    events.push(event);
    if (event.type === "begun") scans.push({ file: event.scan.file });
    if (event.type === "ended") Object.assign(scans.at(-1), event.tally);
  }
  const recorder = new Recorder(settings, emit, room);
  const inbox = new Inbox(PROTOCOLS[protocol].open(recorder, () => {}));
  recorder.connected();
  inbox.add(openingOf(protocol));
  let now = 0;
  return {
    ...{ recorder, out, scans, events },
    send: (...messages) => inbox.add(Buffer.concat(messages)),
    wait(ms) {
      for (const end = now + ms; now < end; now += 100) recorder.tick(now + 100);
    },
    warnings: () => events.flatMap(({ isWarning, text }) => (isWarning ? text : [])).join("\n"),
  };
}

/** The file must hold these frames of the series, with zeros for those that are `lost`. */
async function expectFrames(file, numbers, lost = [], scan = SCAN) {
  const frames = numbers.map((number) => frameOf(scan, number).fill(0, 0, lost.includes(number) ? undefined : 0));
  const { data } = await read(await open(file, { badPixels: "keep" }), { threads: 1 });
  expect(Buffer.concat(frames.map(bytesOf)).equals(bytesOf(data))).toBe(true);
}

describe.each(PROTOCOL_NAMES)("%s", (protocol) => {
  const series = seriesOf(protocol, SCAN);
  const next = seriesOf(protocol, SCAN, { id: 2 });

  test("lost frames are named at once, leave holes and shift nothing, even the first and the last", async () => {
    const { send, wait, scans, warnings } = rig(protocol);
    const lost = [0, 20, 21, 47];
    send(series.start, series.images(0, 2, lost));
    expect(warnings()).toContain("scan_0001 lost frame 0.");
    send(series.images(2, 48, lost), series.end);
    wait(6000);
    expect(scans).toMatchObject([{ frames: 44, missing: 4, stopped: undefined }]);
    expect((await open(scans[0].file)).warnings.join()).toContain("0, 20 to 21, 47");
    await expectFrames(scans[0].file, range(0, 48), lost);
  });

  test("frames out of order go to their places, and one that comes twice is refused", async () => {
    const { send, scans, warnings } = rig(protocol);
    send(series.start, series.images(0, 48, [3, 30]), ...[30, 30, 3].map(series.image), series.end);
    expect([scans.length, scans[0].missing, warnings()]).toEqual([1, 0, expect.stringContaining("30 came twice")]);
    expect((await open(scans[0].file)).warnings).toEqual([]);
    await expectFrames(scans[0].file, range(0, 48));
  });

  test("an aborted scan keeps its frames and opens, and the next one is whole", async () => {
    const { send, scans } = rig(protocol);
    send(series.start, series.images(0, 20), series.end, next.whole());
    expect(scans).toMatchObject([{ frames: 20, missing: 28, stopped: expect.any(String) }, { missing: 0 }]);
    expect((await open(scans[0].file, { scanShape: [6, 8] })).warnings.join()).toContain(
      "only the first 2 of its 6 rows",
    );
    await expectFrames(scans[0].file, range(0, 16));
    await expectFrames(scans[1].file, range(0, 48));
  });

  test("a scan whose connection stays lost is ended, and a pause ends none of Dectris's", () => {
    const { send, wait, scans, recorder } = rig(protocol);
    send(series.start, series.images(0, 20));
    wait(protocol === "merlin" ? 4000 : 60_000);
    expect(scans[0].frames).toBeUndefined();
    recorder.disconnected("the detector closed it");
    wait(6000);
    expect(scans).toMatchObject([{ frames: 20, stopped: "the connection was lost" }]);
  });

  test("an end that is left over ends nothing", () => {
    const { send, scans } = rig(protocol);
    send(series.end, next.start, series.end, next.images(0, 9), series.end, next.images(9), next.end, next.end);
    expect(scans).toMatchObject([{ frames: 48, missing: 0 }]);
  });

  test("a scan that is joined midway is recorded in place", async () => {
    const { send, wait, scans, warnings } = rig(protocol);
    send(series.images(19), series.end);
    wait(500);
    send(next.whole());
    expect(scans).toMatchObject([{ frames: 29, missingRuns: [[0, 18]] }, { missing: 0 }]);
    expect(warnings()).toContain("joined at frame 19");
    await expectFrames(scans[0].file, range(0, 48), range(0, 19));
  });

  test("frames of another size or type begin another recording, within a series too", async () => {
    const [wider, deeper] = [scanOf([6, 8, 4, 20], "uint8"), scanOf([6, 8, 10, 12], "uint32")];
    const { send, scans } = rig(protocol);
    send(series.start, series.images(0, 16), seriesOf(protocol, wider).images(16), series.end);
    send(seriesOf(protocol, deeper, { id: 2 }).whole());
    expect(scans[0].stopped).toBe("the frames changed to 4 × 20 uint8");
    await expectFrames(scans[0].file, range(0, 16));
    await expectFrames(scans[1].file, range(0, 48), range(0, 16), wider);
    await expectFrames(scans[2].file, range(0, 48), [], deeper);
  });

  test.each([0, 1e9])("a stream of %d frames, which is without end, is cut into scans", async (frameCount) => {
    const longer = scanOf([18, 8, 10, 12]);
    const endless = seriesOf(protocol, longer, { frameCount });
    const { send, scans, events } = rig(protocol, { scans: 2 });
    send(endless.start, endless.images(0, 120, [47, 48]));
    expect([scans.map(({ missing }) => missing), events.at(-1).type]).toEqual([[1, 1], "stopped"]);
    await expectFrames(scans[1].file, range(48, 96), [48], longer);
  });

  test("a wrong --scan or --flyback is named at once, and the frames are kept together", async () => {
    const { send, scans, warnings } = rig(protocol, { scanShape: [6, 7] });
    send(series.start, series.image(0));
    expect(warnings()).toContain("Probably --flyback should be 1");
    send(series.images(1), series.end);
    expect((await read(await open(scans[0].file, { scanShape: [6, 8] }))).data).toEqual(SCAN.data);
  });

  test("a malformed message is refused with its cause, and costs only its own frame", async () => {
    const { send, scans, warnings, wait } = rig(protocol);
    const halfSize = seriesOf(protocol, scanOf([6, 8, 5, 12])).image(7);
    const [honest, false_] = {
      dectris: ["\x82\x05\x0c", "\x82\x0a\x0c"],
      dectris1: ["[12,5],", "[12,9],"],
      merlin: [",0005,", ",0010,"],
    }[protocol];
    const lying = Buffer.from(halfSize.toString("latin1").replace(honest, false_), "latin1");
    const noise =
      protocol === "merlin" ? Buffer.from("no message at all, nor MPX, either") : multipart(Buffer.from("noise"));
    send(series.start, series.images(0, 7), lying, noise, series.images(8), series.end);
    wait(500);
    expect(warnings().match(/A message was refused/g)).toHaveLength(2);
    expect(warnings()).toContain("its frame does not have the size that it states");
    await expectFrames(scans[0].file, range(0, 48), [7]);
  });

  test("a message that claims a huge size is refused before any of it is held", async () => {
    const { send, warnings } = rig(protocol);
    if (protocol === "merlin") send(Buffer.from("MPX,9999999999,"));
    const said =
      protocol === "merlin" ? warnings() : (await failureOf(() => send(Buffer.of(2, 0, 0, 1, 0, 0, 0, 0, 0)))).message;
    expect(said).toContain("the limit is 256 MiB");
  });

  test("nothing is overwritten, even by two recorders at once", () => {
    const out = scratch();
    for (const name of ["scan_0001_master.h5", "scan_0002.hdr"]) writeFileSync(join(out, name), "mine");
    const rigs = [rig(protocol, { out }), rig(protocol, { out })];
    for (const part of [series.start, series.images(0, 9), series.images(9)]) for (const { send } of rigs) send(part);
    expect(rigs.map(({ scans }) => /scan_\d+/.exec(scans[0].file)[0])).toEqual(["scan_0003", "scan_0004"]);
    for (const name of ["scan_0001_master.h5", "scan_0002.hdr"])
      expect(readFileSync(join(out, name), "utf8")).toBe("mine");
  });

  test("a disk that fills is announced first, and the recording is closed while it still can be", async () => {
    const out = scratch();
    let free = 2 ** 21 + 30 * series.image(0).length;
    const { send, scans, warnings, recorder, events, wait } = rig(protocol, { out, room: new Room(out, () => free) });
    send(series.start, series.images(0, 17));
    expect(warnings()).toContain("The disk will soon be full");
    free = 2 ** 21;
    wait(500);
    recorder.fail(await failureOf(() => send(series.images(17))));
    expect(events.at(-1).failure).toMatchObject({
      code: "output",
      reason: expect.stringContaining("the disk is full"),
    });
    await expectFrames(scans[0].file, range(0, 16));
  });

  test("however a stream is damaged, the recorder goes on, and what it recorded is read or refused cleanly", async () => {
    const random = new Random(Number(process.env.STEMKIT_SEED ?? 1));
    const sound = Buffer.concat([series.start, series.images(0, 9), series.end]);
    for (let run = 0; run < Number(process.env.STEMKIT_FUZZ_RUNS ?? 1000) / 100; run++) {
      const { send, recorder, events, scans } = rig(protocol);
      const thrown = await failureOf(() => {
        send(damage(damage(sound, random), random));
        throw new Malformed("none");
      });
      recorder.stop();
      expect([thrown instanceof Malformed, events.at(-1)]).toEqual([true, { type: "stopped" }]);
      for (const { file } of scans)
        await open(file)
          .then((dataset) => read(dataset, { threads: 1 }))
          .catch((error) => expect(error.code).toMatch(/^(corrupt|incomplete|ambiguous)$/));
    }
  });

  test("within half a second, a recording opens as it stands", async () => {
    const { send, wait, scans } = rig(protocol);
    send(series.start);
    for (let rows = 1; rows <= 4; rows++) {
      send(series.images(8 * rows - 8, 8 * rows, [3]));
      wait(500);
      await expectFrames(scans[0].file, range(0, 8 * rows), [3]);
    }
  });
});

test("a second receiver, which takes every other message, is named as the cause", () => {
  const series = seriesOf("dectris", SCAN);
  const { send, wait, scans, warnings } = rig("dectris");
  send(series.start, series.image(1));
  expect(warnings()).toContain("If another program receives this stream too");
  send(...range(1, 23).map((half) => series.image(2 * half + 1)));
  expect(warnings()).toContain("Another program is receiving this stream too");
  wait(6000);
  expect(scans[0].frames).toBe(23);
});

test("holes are left out of what is derived, even where they are most of the scan", async () => {
  const series = seriesOf("dectris", SCAN);
  const { send, scans } = rig("dectris");
  send(series.images(30), series.end);
  const { warnings } = await screen(await open(scans[0].file), { threads: 1 });
  expect(warnings.join()).toContain("30 frames are bad: empty");
});

test("Merlin's numbers may start again after 999,999, or with a new scan that has no header", () => {
  const series = seriesOf("merlin", SCAN);
  const { send, scans } = rig("merlin");
  const first = 48 * Math.floor(1e6 / 48);
  send(series.images(first, first + 48));
  const again = rig("merlin");
  again.send(series.images(0, 20), series.images());
  expect([...scans, ...again.scans].map(({ frames }) => frames)).toEqual([48, 20, 48]);
});

withPython("a long scan goes into shards, one of them wholly lost, which other software reads", async () => {
  const tiny = scanOf([1, 7, 2, 2], "uint8");
  const series = seriesOf("dectris", tiny, { frameCount: 20_500 });
  const { send, scans, out } = rig("dectris", { scanShape: [100, 205] });
  send(series.start, series.images(0, 100), series.images(9900, 10_000), series.images(20_100, 20_500), series.end);
  expect(readdirSync(out).filter((name) => name.includes("_data_"))).toHaveLength(3);
  const hasCome = (number) => number < 100 || (number >= 9900 && number < 10_000) || number >= 20_100;
  const sent = Uint8Array.from({ length: 4 * 20_500 }, (_, at) => (hasCome(at >> 2) ? tiny.data[at % 28] : 0));
  runPython("read_recording.py", scans[0].file, out, "100");
  expect([(await read(await open(scans[0].file))).data, readNpy(join(out, "h5py.npy")).data]).toEqual([sent, sent]);
});

withPython(
  "frames that are plain or in LZ4, further thresholds and a compressed mask are kept as they came",
  async () => {
    const scan = scanOf([2, 2, 12, 12], "uint16");
    const other = scanOf([2, 2, 12, 12], "uint16", 2);
    // Nothing but literals, which every decoder of LZ4 takes.
    const bareLz4 = (bytes) =>
      Buffer.of(0xf0, ...Array(Math.floor((bytes.length - 15) / 255)).fill(255), (bytes.length - 15) % 255, ...bytes);
    const sizes = (...values) => Buffer.from(Uint32Array.from(values).buffer).swap32();
    const lz4 = (bytes) => Buffer.concat([sizes(0, bytes.length, bytes.length, bareLz4(bytes).length), bareLz4(bytes)]);
    const mask = new Tagged(56500, ["lz4", 0, lz4(bytesOf(new Uint32Array(144).fill(4, 7, 8)))]);
    const about = { htype: "dimage_d-1.0", shape: [12, 12], type: "uint16" };
    const v1 = (encoding, pack) => (number) =>
      multipart(
        { htype: "dimage-1.0", series: 1, frame: number },
        { ...about, encoding },
        pack(bytesOf(frameOf(scan, number))),
      );
    const v2 = (pack) => (number) => {
      const [threshold_1, threshold_2] = [scan, other].map((each) =>
        cborArray([12, 12], "uint16", pack(bytesOf(frameOf(each, number)))),
      );
      return cborMessage("image", { id: 1 }, { image_id: number, data: { threshold_1, threshold_2 } });
    };
    const plain = (bytes) => bytes;
    const ways = [
      v1("<", plain),
      v2(plain),
      v1("lz4<", bareLz4),
      v2((bytes) => new Tagged(56500, ["lz4", 0, lz4(bytes)])),
    ];
    for (const [way, image] of ways.entries()) {
      const isV2 = way % 2 === 1;
      const { send, scans, out } = rig(isV2 ? "dectris" : "dectris1", { scanShape: [2, 2] });
      if (isV2)
        send(cborMessage("start", { id: 1 }, { pixel_mask: { threshold_1: cborArray([12, 12], "uint32", mask) } }));
      send(...range(0, 4).map(image));
      await expectFrames(scans[0].file, range(0, 4), [], scan);
      if (isV2) await expectFrames(join(out, "scan_0001_channel_2_master.h5"), range(0, 4), [], other);
      if (way < 3) continue;
      runPython("read_recording.py", scans[0].file, out, "2");
      expect([readNpy(join(out, "h5py.npy")).data, readNpy(join(out, "mask.npy")).data.indexOf(4)]).toEqual([
        scan.data,
        7,
      ]);
    }
  },
);

withPublicData("real messages of both detectors are recorded and decoded", async () => {
  const real = (name) => readFileSync(join(publicData, "streams", name));
  const valuesIn = async (file) => (await read(await open(file), { threads: 1 })).data;
  const dectris = rig("dectris", { scanShape: [1, 2] });
  dectris.send(multipart(real("dectris-image.cbor")), multipart(real("dectris-end.cbor")));
  expect([dectris.scans[0].frames, (await open(dectris.scans[0].file)).detectorShape]).toEqual([1, [514, 1030]]);
  // As cbor2 and hdf5plugin decode them: two thresholds, and their difference.
  for (const [channel, sum] of Object.entries({ "": 909_218, _channel_2: 908_375, _channel_3: 12_746_207_625 }))
    expect((await valuesIn(join(dectris.out, `scan_0001${channel}_master.h5`))).reduce((a, b) => a + b)).toBe(sum);

  const merlin = rig("merlin", { scanShape: [1, 1] });
  const frame = real("merlin-frame.bin");
  merlin.send(Buffer.from(`MPX,${String(frame.length).padStart(10, "0")}`), frame);
  expect(readFileSync(merlin.scans[0].file).equals(frame.subarray(1))).toBe(true);
  expect(
    frame
      .subarray(1 + 768)
      .swap16()
      .equals(bytesOf(await valuesIn(merlin.scans[0].file))),
  ).toBe(true);
});

test("Stream V1's settings may follow their header as a message of their own, as some simulators send them", () => {
  const { send, warnings } = rig("dectris1");
  send(multipart({ htype: "dheader-1.0", series: 1, header_detail: "basic" }), multipart({ nimages: 7, ntrigger: 7 }));
  send(seriesOf("dectris1", SCAN).image(0));
  expect(warnings()).toStartWith("The detector is set for 49 frames");
});

test.each(["scan_0001_master.h5", "scan_0002.mib"])("the stored recording %s still opens", async (name) => {
  const dataset = await open(fixture(`recordings/v1/${name}`));
  expect([dataset.scanShape, dataset.calibration.semiangleMrad.value]).toEqual([[2, 3], 25]);
  expect(dataset.warnings.join()).toMatch(/zeros were recorded instead \(number 1\)\..*first 2 of its 3 rows/);
  const scan = scanOf([3, 4, 4, 4]);
  await expectFrames(fixture(`recordings/v1/${name}`), [0, 1, 2, 6, 5, 4], [1], scan);
});
