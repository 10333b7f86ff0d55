// A blind first guess at the rotation. Each frequency's power on the detector is mirrored about the frequency's
// own direction, whatever the aberrations: along it or across it, so this fixes the rotation up to 90 degrees.
import type { QPoints } from "../../compute/spectral.ts";
import { sum } from "../../core/maths.ts";
import type { FitBand } from "./band.ts";

/** In degrees, for the detector as it is and transposed. `values` are the band's at the q points. */
export function guessRotations(band: FitBand, { q }: QPoints, values: readonly Float32Array[]): [number, number] {
  const { frequencies, means } = band.field;
  const noisePerCount = band.noise / sum(means);
  const plain = { cos: 0, sin: 0 };
  const transposed = { cos: 0, sin: 0 };
  for (const [qPoint, spectrum] of values.entries()) {
    let cos = 0;
    let sin = 0;
    for (let pixel = 0; pixel < means.length; pixel++) {
      const down = frequencies[2 * pixel];
      const across = frequencies[2 * pixel + 1];
      const power = spectrum[2 * pixel] ** 2 + spectrum[2 * pixel + 1] ** 2 - noisePerCount * means[pixel];
      cos += power * (down * down - across * across);
      sin += power * 2 * down * across;
    }
    const weight = Math.hypot(cos, sin);
    const onDetector = 2 * Math.atan2(sin, cos);
    const inScan = 4 * Math.atan2(q[2 * qPoint + 1], q[2 * qPoint]);
    plain.cos += weight * Math.cos(inScan - onDetector);
    plain.sin += weight * Math.sin(inScan - onDetector);
    transposed.cos += weight * Math.cos(inScan + onDetector);
    transposed.sin += weight * Math.sin(inScan + onDetector);
  }
  const degrees = ({ cos, sin }: typeof plain): number => (Math.atan2(sin, cos) * 45) / Math.PI;
  return [degrees(plain), degrees(transposed)];
}
