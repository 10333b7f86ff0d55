// Patterns of powders, glasses and crystals behind beam stops, drawn at random with a known geometry.
import { wrap } from "../../mod.ts";
import { Random } from "../../src/core/random.ts";
import { poisson } from "./nanobeam.ts";

/** Gold's rings: the radius over that of 111, and the height. */
const GOLD = [
  [1, 1],
  [Math.sqrt(4 / 3), 0.5],
  [Math.sqrt(8 / 3), 0.35],
  [Math.sqrt(11 / 3), 0.4],
];

/** Whether a point is covered, from its distances along the stop and across it. */
export const STOPS = {
  rod: (along, across) => along > -11 && Math.abs(across) < 7,
  wedge: (along, across) => along > -14 && Math.abs(across) < 7 + 0.2 * along,
  wire: (along, across) => Math.hypot(along, across) < 11 || (along > 0 && Math.abs(across) < 2),
  bar: (_along, across) => Math.abs(across) < 6,
};

const bump = (offPx, sigmaPx) => Math.exp(-0.5 * (offPx / sigmaPx) ** 2);

/** `kind` is "gold", "glass", "spots" or "vacuum". `shiftAt` and `camera` give each frame's offset and its recorded values. */
export function powder(seed, given = {}) {
  const random = new Random(seed, 3);
  const between = (least, most) => least + (most - least) * random.uniform();
  const settings = {
    kind: "gold",
    scanShape: [1, 1],
    side: 128,
    centre: [between(56, 72), between(56, 72)],
    ringPx: 25,
    sigmaPx: 1.2,
    beamPx: 3,
    stretch: 1,
    angleDeg: between(-90, 90),
    texture: 0,
    fieldPx: Infinity,
    stop: undefined,
    dose: 1000,
    shiftAt: () => [0, 0],
    camera: (counts) => counts,
    ...given,
  };
  const { kind, scanShape, side, centre, ringPx, sigmaPx, stretch, angleDeg } = settings;
  const turned = (angle, down, across) => [
    down * Math.cos(angle) + across * Math.sin(angle),
    across * Math.cos(angle) - down * Math.sin(angle),
  ];
  const stopAngle = between(0, 2 * Math.PI);
  const slip = [between(-1.5, 1.5), between(-1.5, 1.5)];
  const shadow = Uint8Array.from({ length: side * side }, (_, at) => {
    const [down, across] = [Math.floor(at / side) - centre[0] - slip[0], (at % side) - centre[1] - slip[1]];
    if (Math.hypot(down, across) > settings.fieldPx) return 2;
    return Number(STOPS[settings.stop]?.(...turned(stopAngle, down, across)) ?? 0);
  });
  const heights = Array.from({ length: 97 }, () => 8 * Math.exp(0.5 * random.normal()));
  function levelAt(down, across) {
    const [long, short] = turned((angleDeg * Math.PI) / 180, down, across).map(
      (part, axis) => part * stretch ** (axis - 0.5),
    );
    const radiusPx = Math.hypot(long, short);
    const beam = 25 * (1 - Math.tanh((radiusPx - settings.beamPx) / 0.5));
    if (kind === "vacuum") return beam + 0.01;
    const [h, k] = [Math.round(long / ringPx), Math.round(short / (0.8 * ringPx))];
    const scattered = {
      gold: () => GOLD.reduce((sum, [ratio, height]) => sum + height * bump(radiusPx - ratio * ringPx, sigmaPx), 0),
      glass: () => bump(radiusPx - 30, 6) + 0.3 * bump(radiusPx - 50, 6),
      spots: () =>
        heights[(11 * h + k + 970) % 97] * bump(Math.hypot(long - h * ringPx, short - 0.8 * k * ringPx), 1.5),
    }[kind]();
    return (
      beam +
      0.3 / (1 + (radiusPx / 20) ** 2) +
      scattered * (1 + settings.texture * Math.cos(2 * (Math.atan2(across, down) - 1)))
    );
  }
  const data = new Float32Array(scanShape[0] * scanShape[1] * side * side);
  const patterns = new Map();
  for (let position = 0; position < scanShape[0] * scanShape[1]; position++) {
    const [down, across] = settings.shiftAt(Math.floor(position / scanShape[1]), position % scanShape[1]);
    const key = `${down} ${across}`;
    if (!patterns.has(key))
      patterns.set(
        key,
        Float64Array.from(shadow, (dark, at) =>
          dark ? 0 : levelAt(Math.floor(at / side) - centre[0] - down, (at % side) - centre[1] - across),
        ),
      );
    const recorded = patterns
      .get(key)
      .map((level) => settings.camera(poisson(random, settings.dose * level), random, position));
    data.set(recorded, position * side * side);
  }
  const stored = given.camera ? data : Uint32Array.from(data);
  return { ...settings, shadow, data: stored, scan: wrap({ data: stored, shape: [...scanShape, side, side] }) };
}
