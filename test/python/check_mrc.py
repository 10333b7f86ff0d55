"""Print what mrcfile makes of an MRC file, as JSON."""

import json
import sys

import mrcfile

with mrcfile.open(sys.argv[1]) as file:
    found = {"shape": file.data.shape, "voxel": file.voxel_size.item(), "values": file.data.ravel().tolist()}
print(json.dumps({"isValid": mrcfile.validate(sys.argv[1], sys.stderr), **found}))
