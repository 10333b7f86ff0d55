"""Uses the installed package as a user would.  use_package.py FIXTURES ANALYSIS..."""

import gc
import html
import inspect
import os
import pickle
import re
import shutil
import sys
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import stemkit

FIXTURES = Path(sys.argv[1])
SCAN = FIXTURES / "crystals" / "mos2.h5"


class Package(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore", stemkit.StemkitWarning)

    def failure(self, function, *arguments, **options):
        with self.assertRaises(stemkit.StemkitError) as caught:
            function(*arguments, **options)
        return caught.exception

    def test_it_is_the_installed_copy_and_has_every_analysis(self):
        self.assertTrue(Path(stemkit.__file__).is_relative_to(sys.prefix))
        for name in sys.argv[2:]:
            self.assertIn(name, dir(stemkit))
            self.assertIn("scan_bin", inspect.signature(getattr(stemkit, name)).parameters)
        self.assertIn("fit_order=N: fit every aberration", stemkit.ssb.__doc__)
        self.assertFalse(hasattr(stemkit, "serve"))

    def test_an_array_in_any_layout_gives_numpys_sums(self):
        frames = np.random.default_rng(1).integers(0, 70_000, (5, 6, 7, 9), dtype=np.uint32)
        bad = np.zeros((7, 9), bool)
        bad[2, 3] = True
        expected = (frames * ~bad)[1:4, :5, 1:4, 2:8].sum((2, 3), dtype=np.int64)
        options = {"detector": {"box": "rectangle:1:4,2:8"}, "mask": bad, "region": np.s_[1:4, :5], "step": (1, 5)}
        layouts = [(np.asfortranarray(frames.astype(">u4")), None), (frames.reshape(30, 7, 9), np.array([5, 6]))]
        for array, scan in layouts:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "1,5 was read")
                result = stemkit.image(array, scan=scan, **options)
            np.testing.assert_array_equal(result["box"], expected, strict=True)
        self.assertEqual((result.pixel_size("box"), result.extent("box")), ((1, 5, "Å"), (0, 25, 3, 0)))
        self.assertEqual(result.calibration, {"stepAngstrom": [1, 5]})
        picked = stemkit.read(frames, positions=[(4, 1), (0, 2)])
        np.testing.assert_array_equal(picked.reshape(2, 7, 9), frames[[4, 0], [1, 2]])

    def test_an_array_replaces_the_bundle_of_an_array_but_not_of_a_file(self):
        box = {"box": "rectangle:0:2,0:2"}
        for level in (1, 2):
            result = stemkit.image(np.full((2, 3, 8, 8), level, "u2"), detector=box, out="of_array")
        self.assertEqual(result["box"][0, 0], 8)
        stemkit.image(SCAN, detector=box, out="of_file")
        refusal = self.failure(stemkit.image, np.ones((2, 3, 8, 8), "u2"), detector=box, out="of_file")
        self.assertEqual(refusal.code, "output")

    def test_a_result_warns_shows_its_report_and_clears_its_folder(self):
        name = '-<b> "scan" é.h5' if os.name == "posix" else "-scan é.h5"
        shutil.copy(SCAN, name)
        with self.assertWarnsRegex(stemkit.StemkitWarning, "too little structure") as caught:
            result = stemkit.screen(name, descan=False)
        self.assertEqual(caught.filename, __file__)
        self.assertIs(result.manifest["parameters"]["descan"], False)
        frame = re.fullmatch(r'<iframe [^<>]* sandbox [^<>]*srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
        self.assertEqual(html.unescape(frame[1]), (result.folder / "report.html").read_text(encoding="utf-8"))
        stemkit.figure(result, panels=["adf", "bf"], limits=[None, (-5, 5)], title=["a, b", "c"], out="f.svg")
        self.assertRegex(Path("f.svg").read_text(encoding="utf-8"), "(?s)>a, b<.*>c<.*>−4<")
        folder = result.folder
        del result
        gc.collect()
        self.assertFalse(folder.exists())

    def test_errors_carry_their_codes(self):
        Path("cut.h5").write_bytes(SCAN.read_bytes()[:5000])
        missing = self.failure(stemkit.screen, "nowhere.h5")
        self.assertEqual((missing.code, Path(missing.file).name), ("not-found", "nowhere.h5"))
        self.assertEqual(pickle.loads(pickle.dumps(missing)).code, "not-found")
        self.assertEqual(self.failure(stemkit.screen, "cut.h5").code, "incomplete")
        for options in [{"bin": "two"}, {"voltage": 80_000}, {"descan": "no"}]:
            self.assertEqual(self.failure(stemkit.screen, SCAN, **options).code, "invalid-option")
        self.assertIn("Did you mean voltage?", str(self.failure(stemkit.screen, SCAN, voltageKv=80)))
        self.assertEqual(self.failure(stemkit.screen, object()).code, "invalid-option")

    def test_several_inputs_are_arrays_results_or_files(self):
        screening = stemkit.screen(SCAN, region=((0, 30), (0, 30)))
        image = screening["com_row"]
        for _ in range(2):
            result = stemkit.drift(image, np.rot90(image, -1), turn=90, out="merged")
        self.assertLess(np.abs(result["drift_first"]).max(), 0.1)
        self.assertEqual([each["image"]["shape"] for each in result.manifest["source"]["inputs"]], [[30, 30]] * 2)
        found = stemkit.series(SCAN, out="frames", voltage=80, step=0.3, semiangle=25, aberrations={"C10": -3}, rotation=20)
        self.assertEqual([member["name"] for member in found["members"]], os.listdir("frames"))

    def test_stored_bundles_open_without_the_command_and_damage_is_seen(self):
        folders = [path.parent for path in (FIXTURES / "bundles").glob("**/manifest.json")]
        with mock.patch.dict(os.environ, STEMKIT_COMMAND="absent"):
            self.assertIn("STEMKIT_COMMAND is absent", str(self.failure(stemkit.read, SCAN)))
            self.assertTrue(folders and all(stemkit.open_bundle(folder).arrays for folder in folders))
        shutil.copytree(FIXTURES / "bundles/v1-screen", "copy")
        np.save("copy/arrays/mean_dp.npy", np.zeros(3))
        self.assertEqual(self.failure(stemkit.open_bundle, "copy").code, "corrupt")
        Path("copy/manifest.json").write_text("[]")
        self.assertEqual(self.failure(stemkit.open_bundle, "copy").code, "corrupt")
        self.assertEqual(self.failure(stemkit.open_bundle, "nowhere").code, "not-found")


unittest.main(argv=sys.argv[:1])
