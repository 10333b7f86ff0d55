// The live page. It asks for the next state as soon as it has drawn the last, so a slow link skips pictures and never lags.
import { colorIndices, percentileLimits, toRgba, withNanColour } from "../../../core/display/scale.ts";
import { lengthsOf, wheelColours } from "../../../core/display/wheel.ts";
import { formatShape, type Pair } from "../../../core/geometry.ts";
import { formatCount, formatNumber, formatPercent, plural } from "../../../core/text.ts";
import { element, find, setChildren, setText } from "../../viewer/dom.ts";
import { drawPlot } from "../../viewer/panes/plots.ts";
import { authorization, takeTokenFromLink } from "../../viewer/server/token.ts";
import { type Picture, type Ring, type State, unpacked } from "./protocol.ts";
import { COLOURS, Rings } from "./rings.ts";

const ROUTE = "api/v1/live";
/** Some twenty pictures a second look continuous, and leave the cores to the detector. */
const PAUSE_MS = 40;
const RETRY_MS = 1000;
/** Where no frame has come. No grey is this blue. */
const UNSEEN = [24, 32, 56];
const GREYS = Uint8Array.from({ length: 3 * 256 }, (_, at) => at / 3);

function paint(canvas: HTMLCanvasElement, [rows, cols]: Pair, rgba: Uint8Array): void {
  Object.assign(canvas, { height: rows, width: cols });
  canvas.getContext("2d")?.putImageData(new ImageData(Uint8ClampedArray.from(rgba), cols, rows), 0, 0);
}

function show(canvas: HTMLCanvasElement, picture: Picture | undefined, log = false): void {
  if (!picture) return;
  const { shape, values } = picture;
  const indices = colorIndices(values, percentileLimits(values, 0.2, 99.8), log);
  paint(canvas, shape, withNanColour(toRgba(indices, GREYS), values, UNSEEN));
}

function showField(canvas: HTMLCanvasElement, down?: Picture, across?: Picture): void {
  if (!down || !across) return;
  const lengths = lengthsOf(down.values, across.values);
  const rgba = wheelColours(down.values, across.values, lengths, percentileLimits(lengths, 99.8, 99.8)[1]);
  paint(canvas, down.shape, withNanColour(rgba, lengths, UNSEEN));
}

function gauge(id: string, text: string | false | undefined, isAlarm = false): void {
  setText(find(`#${id}`), text || "–");
  find(`#${id}`).classList.toggle("alarm", isAlarm);
}

function showGauges({ scan, shown, finished, framesPerSecond, scansWaiting }: State): void {
  const last = finished.at(-1);
  const lost = (last?.name === scan?.name && !last?.stopped ? last?.missing : shown?.lost) ?? 0;
  const [dose, clipped] = [shown?.countsPerSquareAngstrom, shown?.clippedShare];
  const behind = scan?.shape ? scan.frames - (shown?.frames ?? 0) : 0;
  gauge("frames", scan && `${formatCount(scan.frames)}${scan.shape ? `\nof a ${formatShape(scan.shape)} scan` : ""}`);
  gauge("rate", `${formatCount(Math.round(framesPerSecond))}\nframes a second`);
  gauge("backlog", `${plural(behind, "frame")} to draw\n${plural(scansWaiting, "scan")} to analyse`, scansWaiting > 1);
  gauge("lost", scan && formatCount(lost), lost > 0);
  gauge(
    "dose",
    shown && `${formatNumber(shown.meanCountsPerFrame)} a frame${dose ? `\n${formatNumber(dose)} per Å²` : ""}`,
  );
  gauge(
    "clipping",
    clipped === undefined ? shown && "Level unknown:\ngive --saturation" : `${formatPercent(clipped)} of frames`,
    Boolean(clipped),
  );
  const { focus } = last ?? {};
  const isDoubtful = focus?.confidence === "low";
  const error = focus?.uncertaintyNm === undefined ? "" : ` ± ${formatNumber(focus.uncertaintyNm, 1)}`;
  gauge("defocus", focus && `${formatNumber(focus.C10)}${error} nm\n${focus.confidence} confidence`, isDoubtful);
  gauge("astigmatism", focus && `${formatNumber(focus.C12)} nm\nat ${Math.round(focus.phi12Deg)}°`, isDoubtful);
}

let plotted: string | undefined;

function showHistory({ finished, notices, focusOf }: State): void {
  const last = finished.at(-1);
  const target = find("#focus");
  const size: Pair = [target.clientHeight, target.clientWidth];
  if (focusOf && plotted !== `${last?.name} ${size}`) {
    plotted = `${last?.name} ${size}`;
    const x = finished.map((_, i) => i + 1 - finished.length);
    const series = (["C10", "C12"] as const).map((label) => ({
      label,
      x,
      y: finished.map(({ focus }) => focus?.[label] ?? Number.NaN),
    }));
    const doubtful = finished.map(({ focus }) => (focus?.confidence === "low" ? focus.C10 : Number.NaN));
    const marks = doubtful.some(Number.isFinite)
      ? [{ label: "Low confidence", x, y: doubtful, style: "points" as const }]
      : [];
    const axes = { x: { label: "Scan, counted back from the last" }, y: { label: "Aberration", unit: "nm" } };
    drawPlot(target, { title: "Focus from scan to scan", ...axes, series: [...series, ...marks] } as never, size);
  }
  setText(
    find("#idpc-note"),
    last ? "With the rotation of the last scan." : "Its sign is a guess until a scan has ended.",
  );
  setText(
    find("#phase-note"),
    focusOf ? `Of ${focusOf}.` : "It follows each scan, given --voltage, --semiangle and --step.",
  );
  const ofLast = [
    last?.stopped && `It ended early, because ${last.stopped}.`,
    last?.problem,
    ...(last?.warnings ?? []),
  ];
  const lines = [
    ...notices
      .toReversed()
      .map(({ time, text, isWarning }) => [
        `${new Date(time).toLocaleTimeString()} ${text}`,
        isWarning ? "alarm" : "faint",
      ]),
    ...ofLast.filter(Boolean).map((text) => [`${last?.name}: ${text}`, ""]),
  ];
  setChildren(find("#notices"), lines, () => lines.map(([text, className]) => element("li", { className }, text)));
}

/** What the user has drawn. It stands until the server shows the same. */
let drawn: readonly Ring[] | undefined;
let unsent: { readonly rings: readonly Ring[] | null } | undefined;
let isSending = false;
let detectorShape: Pair = [1, 1];

async function send(wanted: readonly Ring[] | null): Promise<void> {
  drawn = wanted ?? undefined;
  if (drawn) rings.draw(drawn, detectorShape);
  unsent = { rings: wanted };
  if (isSending) return;
  isSending = true;
  while (unsent) {
    const body = JSON.stringify(unsent.rings);
    unsent = undefined;
    await fetch(`${ROUTE}/detectors`, { method: "PUT", headers: authorization(), body }).catch(() => {});
  }
  isSending = false;
}

const rings = new Rings(send);
find("#reset").onclick = () => send(null);
find("#add").onclick = () => {
  const count = rings.rings.length;
  const [row, col] = detectorShape.map((side) => (side * (count - 1)) / 6);
  if (count > 0 && count < COLOURS.length)
    send([...rings.rings, { name: `Spot ${count - 1}`, row, col, inner: 0, outer: detectorShape[0] / 16 }]);
};

function draw(state: State, pictures: ReadonlyMap<string, Picture>): void {
  const { scan, shown } = state;
  setText(find("#scan"), scan ? `${scan.name}${scan.hasEnded ? " has ended" : " is arriving"}` : "Waiting for a scan");
  find("#scan").classList.remove("alarm");
  setText(find("#source"), state.source);
  showGauges(state);
  showHistory(state);
  show(find("#phase"), pictures.get("phase"));
  if (!shown) return;
  detectorShape = shown.detectorShape;
  if (JSON.stringify(drawn) === JSON.stringify(shown.rings)) drawn = undefined;
  show(find("#latest"), pictures.get("pattern"), true);
  for (const [i, canvas] of rings.draw(drawn ?? shown.rings, detectorShape).entries())
    show(canvas, pictures.get(`ring:${rings.rings[i].name}`));
  showField(find("#com"), pictures.get("com_row"), pictures.get("com_col"));
  show(find("#idpc"), pictures.get("idpc"));
}

takeTokenFromLink();
for (let last: State | undefined; ; ) {
  const query = new URLSearchParams({ after: String(last?.version), focus: last?.focusOf ?? "" });
  const answer = await fetch(`${ROUTE}?${query}`, { headers: authorization() }).catch(() => undefined);
  const bytes = answer?.ok ? await answer.arrayBuffer().catch(() => undefined) : undefined;
  const next = bytes && unpacked(bytes);
  last = next?.state;
  if (next) draw(next.state, next.pictures);
  else {
    const lacksToken = answer?.status === 401;
    setText(
      find("#scan"),
      lacksToken ? "Open the link that stemkit printed last" : "stemkit live has ended, or cannot be reached",
    );
    find("#scan").classList.add("alarm");
  }
  await new Promise((resolve) => setTimeout(resolve, next ? PAUSE_MS : RETRY_MS));
}
