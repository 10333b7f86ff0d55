// More modes fit noise too, and then make a faint phase too strong.
import { expect, test } from "bun:test";
import { open, ptycho, read, wrap } from "../../../mod.ts";
import { Random } from "../../../src/core/random.ts";
import { poisson } from "../../support/nanobeam.ts";
import { fixture, readJson } from "../../support/tools.ts";

test.each([4000, 8000])("graphene under a coherent probe keeps one mode, at %i electrons", async (electrons) => {
  const { voltage, semiangle, step } = readJson(fixture("crystals/graphene_truth.json"));
  const { data, shape } = await read(await open(fixture("crystals/graphene.h5")));
  const share = (electrons * shape[0] * shape[1]) / data.reduce((sum, count) => sum + count, 0);
  const random = new Random(1);
  const scan = await wrap(
    { data: data.map((count) => poisson(random, count * share)), shape },
    { voltageKv: voltage, semiangleMrad: semiangle, stepAngstrom: step },
  );
  expect((await ptycho(scan)).results.modeShares).toHaveLength(1);
});
