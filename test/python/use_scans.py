"""Scans, sessions and options, as a user meets them.  use_scans.py FIXTURES"""

import inspect
import json
import os
import pickle
import shutil
import sys
import unittest
import warnings
from pathlib import Path

import numpy as np
import stemkit

FIXTURES = Path(sys.argv[1])
MOS2 = FIXTURES / "crystals" / "mos2.h5"
CALIBRATION = {"voltage": 80, "semiangle": 25, "step": 0.36}
FRAMES = np.random.default_rng(1).integers(0, 60_000, (5, 6, 7, 9), dtype=np.uint16)
WHOLE = {"all": np.ones((7, 9), bool)}
LIBRARY = json.dumps(str(FIXTURES.parent / "mod.ts"))
OWN_ANALYSIS = f"""import {{ defineAnalysis, map }} from {LIBRARY};
export default defineAnalysis({{
  name: "pick",
  options: {{ pixel: {{ default: 0, help: "which pixel to take" }} }},
  run: async (scan, {{ pixel }}, running) => ({{
    arrays: {{ picked: await map(scan, (frame, pixel) => SIGN * frame[pixel], {{ ...running, parameters: pixel }}) }},
  }}),
}});"""
same = np.testing.assert_array_equal


def random_index(random, shape):
    """About one in four is wrong."""
    entries, axis = [], 0
    for _ in range(random.integers(0, 6)):
        length = shape[min(axis, 3)]
        kind = random.choice(["int", "slice", "list", "array", "mask", "other"], p=[0.2, 0.3, 0.1, 0.15, 0.1, 0.15])
        reach = length + (random.random() < 0.05)
        if kind == "int":
            entry = [int, np.int8, np.array][random.integers(3)](random.integers(-reach, reach))
        elif kind == "slice":
            ends = [None if random.random() < 0.5 else int(random.integers(-length - 2, length + 2)) for _ in "ab"]
            entry = slice(*ends, [None, None, 2, -1, -3][random.integers(5)])
        elif kind == "list":
            entry = random.integers(-length, length, [0, 1, 3, 3][random.integers(4)]).tolist()
        elif kind == "array":
            entry = random.integers(-length, length, [(3,), (2, 1), (2, 3), (1, 1, 1)][random.integers(4)])
        elif kind == "mask":
            entry = random.random(shape[axis : axis + random.integers(1, 4)] if random.random() < 0.9 else 4) < 0.4
            axis += np.ndim(entry) - 1
        else:
            entry = [None, None, ..., ..., True, False, 1.5][random.integers(7)]
            axis -= 1
        entries.append(entry)
        axis += 1
    return entries[0] if len(entries) == 1 else tuple(entries)


class Scans(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore", stemkit.StemkitWarning)

    def refusal(self, function, *arguments, **options):
        with self.assertRaises(stemkit.StemkitError) as caught:
            function(*arguments, **options)
        return str(caught.exception)

    def test_indexing_is_numpys(self):
        random = np.random.default_rng(int(os.environ.get("STEMKIT_SEED", "27")))
        binned = np.add.reduceat(np.add.reduceat(FRAMES[1:, :, :, 2:], [0, 3, 6], 2, "u4"), [0, 3, 6], 3, "u4")
        selection = {"region": np.s_[1:], "detector_region": np.s_[:, 2:], "bin": 3}
        cases = [(stemkit.open(FRAMES), FRAMES), (stemkit.open(FRAMES, **selection), binned)]
        refused = 0
        # Older NumPy only warns of some indexes that are out of bounds.
        warnings.simplefilter("error", DeprecationWarning)
        for scan, array in [*cases, (stemkit.load(FRAMES), FRAMES)]:
            self.assertEqual((scan.shape, scan.dtype, scan.nbytes), (array.shape, array.dtype, array.nbytes))
            for _ in range(int(os.environ.get("STEMKIT_INDEXES", "400"))):
                key = random_index(random, array.shape)
                try:
                    expected = array[key]
                except (IndexError, DeprecationWarning):
                    refused += 1
                    self.assertRaises(IndexError, scan.__getitem__, key)
                    continue
                found = scan[key]
                self.assertIs(type(found), type(expected), key)
                same(found, expected, err_msg=repr(key), strict=True)
        self.assertGreater(refused, 50)

    def test_a_scan_of_many_pieces_is_read_whole_and_by_pixels(self):
        frames = np.random.default_rng(2).integers(0, 255, (65, 32, 180, 181), dtype=np.uint8)
        scan, pixels = stemkit.open(frames), frames[0, 0] == 7
        pixels[0, 0] = pixels[-1, -1] = True
        self.assertTrue(np.array_equal(scan, frames) and np.array_equal(scan[::-1], frames[::-1]))
        same(scan[..., pixels], frames[..., pixels])
        self.assertEqual(scan.to_dask().numblocks, (3, 1, 1, 1))

    def test_a_compressed_file_gives_h5pys_frames_wherever_python_moves(self):
        import h5py

        os.makedirs("below", exist_ok=True)
        with h5py.File("below/scan.h5", "w") as file:
            file.create_dataset("data", data=FRAMES.astype("f4"), chunks=(2, 2, 4, 4), compression="gzip")
        home = os.getcwd()
        os.chdir("below")
        scan = stemkit.open("scan.h5")
        self.assertEqual(stemkit.inspect("scan.h5")["scanShape"], [5, 6])
        os.chdir(home)
        same(list(scan), FRAMES.astype("f4"), strict=True)
        copy = pickle.dumps(scan)
        same(pickle.loads(copy)[2], FRAMES[2])
        os.utime("below/scan.h5", (0, 0))
        self.assertIn("changed", self.refusal(scan.__getitem__, 0))
        self.assertIn("changed", self.refusal(pickle.loads(copy).__getitem__, 0))

    def test_a_selection_given_with_a_scan_is_a_part_of_that_scan(self):
        chosen = FRAMES[1:, 2:, 0, 0] % 2 == 0
        sums = FRAMES[1:, 2:].sum((2, 3), dtype=np.int64)
        for opening in (stemkit.open, stemkit.load):
            with opening(FRAMES, region=np.s_[1:, 2:], step=0.5) as scan:
                self.assertEqual(scan.resident_bytes > 0, opening is stemkit.load)
                result = stemkit.image(scan, detector=WHOLE, region=np.s_[-2:, :-1])
                same(result["all"], sums[-2:, :-1], strict=True)
                self.assertEqual(result.pixel_size("all"), (0.5, 0.5, "Å"))
                same(stemkit.read(scan, positions=chosen)[0], FRAMES[1:, 2:][chosen])
                same(pickle.loads(pickle.dumps(stemkit.open(scan, region=np.s_[1, :])))[0], FRAMES[2, 2:])
            self.assertIn("closed", self.refusal(scan.__getitem__, 0))
        same(stemkit.read(stemkit.open(FRAMES, region=np.s_[:1]), dark=3), FRAMES[:1] - 3.0)
        self.assertIn("without a step", self.refusal(stemkit.open, FRAMES, region=np.s_[::2]))
        self.assertIn("rows and columns", self.refusal(stemkit.open, FRAMES, region=(0, 4)))
        self.assertIn("positions", self.refusal(stemkit.open, FRAMES, positions=[]))

    def test_read_leaves_out_no_scan_of_a_series_unless_told_to(self):
        series = np.stack([FRAMES, FRAMES // 2])
        self.assertIn("--scan-index", self.refusal(stemkit.read, series))
        same(stemkit.read(series, scan_index=1), series[1])

    def test_arrays_are_detectors_and_their_differences_have_signs(self):
        weights = np.linspace(-1, 1, 63).reshape(7, 9)
        result = stemkit.image(FRAMES, detector={"ramp": weights, "right": weights > 0, **WHOLE})
        np.testing.assert_allclose(result["ramp"], (FRAMES * weights).sum((2, 3)), atol=1e-6)
        same(result["right"] - result["all"], -FRAMES[..., weights <= 0].sum(-1, dtype=np.int64), strict=True)

    def test_a_masked_array_keeps_its_mask_or_is_refused(self):
        bad, other = np.eye(7, 9, dtype=bool), np.eye(7, 9, 2, dtype=bool)
        masked = np.ma.array(FRAMES, mask=np.broadcast_to(bad, FRAMES.shape).copy())
        same(stemkit.image(masked, detector=WHOLE)["all"], masked.sum((2, 3)))
        same(stemkit.read(masked, mask=other), FRAMES * ~(bad | other))
        self.assertIn("masked", self.refusal(stemkit.open, FRAMES, dark=masked[0, 0]))
        masked[0, 0] = np.ma.masked
        self.assertIn("masked", self.refusal(stemkit.open, masked))

    @unittest.skipUnless(sys.platform == "linux", "only Linux shares memory as a file")
    def test_an_array_is_not_copied_to_disk(self):
        scan = stemkit.open(FRAMES)
        copy = stemkit.inspect(scan)["path"]
        self.assertTrue(os.readlink(os.readlink(copy)).startswith("/memfd:"))
        stemkit.convert(scan, "copy.npy", overwrite=True)
        same(np.load("copy.npy"), FRAMES)
        del scan
        self.assertFalse(os.path.lexists(copy))

    def test_a_session_gives_the_analysis_result(self):
        options = {"aberrations": {"C10": 7.7}, "rotation": 45, "upsample": 2}
        direct = stemkit.ssb(MOS2, **CALIBRATION, **options)
        with stemkit.prepare_ssb(stemkit.load(MOS2, **CALIBRATION)) as session:
            self.assertIn("aberrations", inspect.signature(session.reconstruct).parameters)
            self.assertIn("no option bin", self.refusal(session.reconstruct, bin=2))
            result = session.reconstruct(**options)
        self.assertIn("closed", self.refusal(session.reconstruct))
        np.testing.assert_allclose(result["wave"], direct["wave"], atol=1e-5)
        self.assertEqual(result.pixel_size("phase"), direct.pixel_size("phase"))
        self.assertEqual((result.calibration, repr(result)), (direct.calibration, repr(direct)))
        same(result.save("step")["phase"], pickle.loads(pickle.dumps(result))["phase"])

    def test_a_users_analysis_takes_a_scan_and_is_read_again_when_edited(self):
        scan = stemkit.load(FRAMES, region=np.s_[1:])
        for sign in (1, -1):
            Path("own.ts").write_text(OWN_ANALYSIS.replace("SIGN", str(sign)))
            result = stemkit.run("own.ts", scan, pixel=3, threads=1, out="own")
            same(result["picked"], sign * FRAMES[1:, :, 0, 3].astype(int))
        self.assertGreater(scan.resident_bytes, 0)

    def test_a_series_takes_scans_in_their_order_and_a_batch_a_pipeline(self):
        os.mkdir("scans")
        paths = [shutil.copy(MOS2, f"scans/{name}.h5") for name in "ba"]
        scans = [stemkit.open(path, **CALIBRATION) for path in paths]
        found = stemkit.series(scans, out="series", aberrations={"C10": 7.7}, rotation=45)
        self.assertEqual([member["name"] for member in found["members"]], ["b", "a"])
        Path("scans/a.h5").write_bytes(MOS2.read_bytes()[:5000])
        Path("steps.ts").write_text('console.log("a line of my own");\nexport default { steps: [] };\n')
        with self.assertWarnsRegex(stemkit.StemkitWarning, "^a: "):
            done = stemkit.batch("scans", out="batch", pipeline="steps.ts")
        self.assertEqual([item["status"] == "done" for item in done["items"]], [False, True])


unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
