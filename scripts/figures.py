"""Draws docs/images/ from the commands that the manual shows. Needs NumPy, Matplotlib, and `stemkit` on the PATH."""

import re
import subprocess
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import Normalize
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
IMAGES = ROOT / "docs" / "images"
FIT_PANELS = {
    "phase": "Phase",
    "overlap": "Strongest frequency",
    "overlap_model": "As fitted",
    "dark_field": "Dark field",
    "dark_field_model": "As fitted",
}


def examples(page: str, language: str) -> str:
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def keep_small(source: Path, name: str) -> None:
    Image.open(source).convert("RGB").quantize(256).save(IMAGES / f"{name}.png", optimize=True)


def draw(name: str, panels: list[tuple[str, np.ndarray]]) -> None:
    figure, row = plt.subplots(1, len(panels), figsize=(1.8 * len(panels), 2.2), layout="constrained")
    for axes, (title, image) in zip(row, panels, strict=True):
        axes.imshow(image, cmap="gray", interpolation="nearest")
        axes.set_title(title, size=10)
        axes.set_axis_off()
    figure.savefig(IMAGES / f"{name}.png", dpi=100)
    keep_small(IMAGES / f"{name}.png", name)


def picture(bundle: Path, name: str) -> np.ndarray:
    image = plt.imread(bundle / "images" / f"{name}.png")
    # Beyond the disk, the overlap is black.
    return image[10:-10, 9:-9] if name.startswith("overlap") else image


with tempfile.TemporaryDirectory() as scratch:
    (Path(scratch) / "fixtures").symlink_to(ROOT / "fixtures")
    for page in ("tutorial.md", "judging-a-fit.md"):
        subprocess.run(["sh", "-ec", examples(page, "sh")], cwd=scratch, check=True)
    made = Path(scratch) / "tutorial"

    IMAGES.mkdir(exist_ok=True)
    Image.open(made / "figure.png").convert("RGB").save(IMAGES / "tutorial-figure.png", optimize=True)
    screening = {"mean_dp": "Mean pattern", "bf": "Bright field", "adf": "Annular dark field", "idpc": "iDPC"}
    draw("tutorial-screen", [(title, picture(made / "mos2_screen", name)) for name, title in screening.items()])
    fitted = np.load(made / "mos2_ssb/arrays/phase.npy")
    in_grey = plt.cm.ScalarMappable(Normalize(fitted.min(), fitted.max()), "gray").to_rgba
    phases = [
        ("No fit", in_grey(np.load(made / "unfitted/arrays/phase.npy"))),
        ("Fitted", in_grey(fitted)),
        ("Truth", np.load(ROOT / "fixtures/crystals/mos2_phase.npy")),
    ]
    draw("tutorial-phase", phases)
    for fit in ("good", "wrong-step", "wrong-branch"):
        draw(f"fit-{fit}", [(title, picture(made / fit, name)) for name, title in FIT_PANELS.items()])

    scan = "fixtures/crystals/srtio3.h5 --voltage 300 --semiangle 20 --step 0.3"
    methods = {"SSB": "ssb --fit --upsample 2", "One slice": "ptycho --slices 1", "Three slices": "ptycho --slices 3"}
    compared = []
    for title, words in methods.items():
        subprocess.run(["stemkit", *words.split(), *scan.split(), "--out", "compared", "--overwrite"], cwd=scratch, check=True)
        compared.append((title, np.load(Path(scratch) / "compared/arrays/phase.npy")))
    draw("ptycho", [*compared, ("Truth, at the positions", np.load(ROOT / "fixtures/crystals/srtio3_phase.npy"))])
