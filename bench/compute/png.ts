// A bundle's images as PNG: by our writer, and by the library that would otherwise do it.
import { decode, encode } from "fast-png";
import { screen } from "../../mod.ts";
import { present } from "../../src/analyses/presentation/present.ts";
import { palette } from "../../src/core/display/palettes.ts";
import { encodePng } from "../../src/core/display/png.ts";
import { indicesOf } from "../../src/core/display/stretch.ts";
import type { Pair } from "../../src/core/geometry.ts";
import { draw } from "../../src/output/report/draw.ts";
import type { Fixture } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import type { Trial } from "../harness/measure.ts";

export async function pngWriting(fixture: Fixture, ours: boolean): Promise<Trial> {
  const pictures = (await present(await screen(fixture.dataset))).panels.map((panel) => draw(panel));
  const images = pictures.map(({ values, limits, array }) => ({
    data: indicesOf(values, limits),
    shape: array.shape as Pair,
  }));
  return {
    gate: "each decodes to its pixels",
    async run() {
      const files = images.map(({ data, shape }) =>
        ours
          ? encodePng(data, shape, palette("gray"))
          : encode({ data, width: shape[1], height: shape[0], channels: 1 }, { zlib: { level: 1 } }),
      );
      return {
        check: () =>
          insist(
            files.every((file, i) => Bun.deepEquals(decode(file).data, images[i].data)),
            "a pixel differs",
          ),
      };
    },
  };
}
