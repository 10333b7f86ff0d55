"""Files whose labels mislead: a camera's frames in nm as RosettaSciIO converts them, Velox's .emd, and abTEM unshifted.

    write_converted.py FOLDER
"""

import json
import os
import sys

import h5py
import numpy as np
import zarr
from rsciio import emd, hspy, mrc, nexus, zspy

os.chdir(sys.argv[1])
cube = np.arange(3 * 5 * 7 * 9, dtype=np.uint16).reshape(3, 5, 7, 9)

header = np.zeros(256, "<i4")
header[:4], header[7:10] = (9, 7, 15, 6), (9, 7, 15)
header.view("<f4")[10:13] = 2 * header[7:10]
with open("camera.mrc", "wb") as f:
    f.write(header.tobytes() + cube.tobytes())
(signal,) = mrc.file_reader("camera.mrc", navigation_shape=(5, 3))
signal["metadata"].update(General={"title": "scan"}, Signal={})
signal.update(original_metadata={}, attributes={"_lazy": False}, learning_results={}, models={}, tmp_parameters={})
signal["package_info"] = {"name": "hyperspy", "version": "2"}
for at, axis in enumerate(signal["axes"]):
    axis.update(name=axis["name"] or f"axis{at}", _type="UniformDataAxis")
for writer, ending in ((hspy, "hspy"), (zspy, "zspy"), (emd, "emd"), (nexus, "nxs")):
    writer.file_writer(f"camera.{ending}", signal)
for name, step in (("all-alike", 0.2), ("stepped", 1.5)):
    for axis in signal["axes"][:2]:
        axis.update(units="nm", scale=step)
    hspy.file_writer(f"{name}.hspy", signal)


def velox(name: str, images: dict[str, np.ndarray], scan: tuple[int, int], chunked: bool = True) -> None:
    with h5py.File(name, "w") as f:
        f["Version"] = [json.dumps({"version": "9", "format": "Velox"})]
        for detector, frames in images.items():
            is_camera = detector == "Ceta"
            metadata = {
                "Optics": {
                    "AccelerationVoltage": "200000",
                    "BeamConvergence": "0.0015",
                    "FullScanFieldOfView": {"x": "2e-08", "y": "2e-08"},
                },
                "Scan": {
                    "ScanSize": {"width": "10", "height": "10"},
                    "ScanArea": {"left": "0.2", "top": "0", "right": str(0.2 + scan[1] / 10), "bottom": str(scan[0] / 10)},
                },
                "Detectors": {"Detector-0": {"DetectorType": "ImagingDetector" if is_camera else "ScanningDetector"}},
                "BinaryResult": {
                    "DetectorIndex": "0",
                    "PixelSize": dict.fromkeys(("width", "height"), "2e8" if is_camera else "2e-9"),
                    "PixelUnitX": "1/m" if is_camera else "m",
                },
            }
            column = np.frombuffer(json.dumps(metadata).encode().ljust(60000, b"\0"), np.uint8)
            group = f.create_group(f"Data/Image/{detector}")
            group.create_dataset("Data", data=np.moveaxis(frames, 0, 2), chunks=(*frames.shape[1:], 1) if chunked else None)
            table = group.create_dataset("Metadata", (60000, len(frames)), np.uint8, chunks=(60000, 1) if chunked else None)
            table[:, 0] = column


frames, haadf = cube.reshape(15, 7, 9), np.ones((1, 30, 50), np.uint16)
velox("velox.emd", {"HAADF": haadf, "Ceta": frames}, (3, 5))
velox("velox-contiguous.emd", {"Ceta": frames}, (3, 5), chunked=False)
velox("velox-still.emd", {"Ceta": frames}, (8, 8))
velox("velox-pattern.emd", {"HAADF": haadf, "Ceta": frames[:1]}, (8, 8))
velox("velox-haadf.emd", {"HAADF": haadf.repeat(4, 0)}, (8, 8))
velox("velox-long.emd", {"Ceta": np.arange(130 * 130, dtype=np.uint16).repeat(4).reshape(-1, 2, 2)}, (130, 130))

root = zarr.open_group("unshifted.zarr", mode="w")
root["array0"] = np.fft.ifftshift(cube, (2, 3))
root.attrs.update(type0="DiffractionPatterns", kwargs0={"sampling": [0.02, 0.02], "fftshift": False})
