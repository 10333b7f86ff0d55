"""Screening with py4DSTEM: its ARINA reader, the mean pattern, and a virtual image for each mask."""

import py4DSTEM
from serve import JOB, screening_masks, serve

MASKS = screening_masks()


def screen():
    cube = py4DSTEM.import_file(JOB["path"], filetype="arina", scan_width=JOB["scanShape"][1])
    cube.get_dp_mean()
    images = [cube.get_virtual_image(mode="mask", geometry=mask.astype(bool), verbose=False, name=f"image{i}") for i, mask in enumerate(MASKS[:5])]
    return images[0].data


serve(f"py4DSTEM {py4DSTEM.__version__}", screen)
