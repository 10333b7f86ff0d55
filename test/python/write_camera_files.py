"""Writes DM, MRC, .blo, .app5, TIFF, RAW Merlin and older stempy files, each with its counts beside it as .npy.

write_camera_files.py FOLDER [REAL_FILE...]

Where no package writes a format, it is written here, and a package that reads it must find the same counts.
Given real files, it only saves what their reader finds.
"""

import json
import struct
import sys
import warnings
from pathlib import Path

import h5py
import numpy as np
import tifffile
from ncempy.io import dm, mrc
from PIL import Image
from rsciio import blockfile, digitalmicrograph, topspin
from rsciio import mrc as rosetta_mrc

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
random = np.random.default_rng(5)
names = []
SHAPE = (3, 5, 7, 9)


def counts(dtype="u2", shape=SHAPE):
    values = random.integers(0, 120 if np.dtype(dtype).itemsize == 1 else 30_000, shape)
    return (values - (40 if np.dtype(dtype).kind != "u" else 0)).astype(dtype)


def expect(name, values, *readings):
    for reading in readings:
        assert np.array_equal(np.squeeze(reading), np.squeeze(values)), name
    np.save(folder / f"{name}.npy", np.ascontiguousarray(values, values.dtype.newbyteorder("<")))
    names.append(name)


DM_ELEMENTS = {"i2": 2, "i4": 3, "u2": 4, "u4": 5, "f4": 6, "f8": 7, "b1": 8, "u1": 10, "i1": 10}
DM_IMAGES = {"i2": 1, "f4": 2, "u1": 6, "i4": 7, "i1": 9, "u2": 10, "u4": 11, "f8": 12}


def write_dm(name, images, order="<"):
    version = int(name[-1])

    def sizes(*numbers):
        return struct.pack(f">{len(numbers)}{'Q' if version == 4 else 'I'}", *numbers)

    def value(tag):
        if isinstance(tag, str):
            tag = np.frombuffer(tag.encode("utf-16le"), "<u2")
        if isinstance(tag, tuple):
            kind, data = [15, 0, len(tag), *[0, 3] * len(tag)], np.array(tag, "i4")
        else:
            data = np.asarray(tag, {int: "u4", float: "f4"}.get(type(tag)))
            element = DM_ELEMENTS[data.dtype.str[1:]]
            kind = [20, element, data.size] if data.ndim else [element]
        return b"%%%%" + sizes(len(kind), *kind) + data.astype(data.dtype.newbyteorder(order)).tobytes()

    def group(tags):
        stored = b"\0\1" + sizes(len(tags))
        for label, tag in tags.items() if isinstance(tags, dict) else [("", tag) for tag in tags]:
            is_group = isinstance(tag, (dict, list))
            body = group(tag) if is_group else value(tag)
            stored += struct.pack(">BH", 20 if is_group else 21, len(label)) + label.encode("latin1")
            stored += (sizes(len(body)) if version == 4 else b"") + body
        return stored

    thumbnail = dm_image(np.zeros((40, 40), "i4"), name="Thumbnail")
    thumbnail["ImageData"]["DataType"] = 23
    root = group(
        {"ApplicationBounds": (0, 0, 9, 9), "ImageList": [thumbnail, *images], "Thumbnails": [{"ImageIndex": 0}]}
    )
    (folder / name).write_bytes(
        struct.pack(">I", version) + sizes(len(root)) + struct.pack(">I", order == "<") + root + bytes(8)
    )
    return [np.asarray(image["data"]) for image in digitalmicrograph.file_reader(str(folder / name))]


def dm_image(values, axes=None, name="Diffraction SI", **tags):
    axes = axes or [(1.0, "")] * values.ndim
    dimensions = [{"Origin": 0.0, "Scale": step, "Units": unit} for step, unit in axes[::-1]]
    data = {
        "Calibrations": {"Brightness": {"Origin": 0.0, "Scale": 1.0, "Units": ""}, "Dimension": dimensions},
        "Data": values.ravel(),
        "DataType": DM_IMAGES[values.dtype.str[1:]],
        "Dimensions": list(values.shape[::-1]),
        "PixelDepth": values.itemsize,
    }
    return {"ImageData": data, "ImageTags": {"Microscope Info": {"Voltage": 200e3}, **tags}, "Name": name}


def gatan():
    scan, detector = [(0.002, "µm"), (0.003, "µm")], [(0.4, "1/nm")] * 2
    for version in (3, 4):
        for dtype in DM_IMAGES:
            name, values = f"{dtype}.dm{version}", counts(dtype)
            read = write_dm(name, [dm_image(counts(shape=(50, 50)), name="Survey"), dm_image(values, scan + detector)])
            with dm.fileDM(folder / name) as file:
                expect(name, values, read[1], file.getDataset(1)["data"])
    values = counts()
    first = values.transpose(2, 3, 0, 1)
    old = {"Meta Data": {"Format": "Diffraction image"}}
    swapped = {"Meta Data": {"Format": "Diffraction image", "Data Order Swapped": True}}
    for name, image in {
        "scan-fastest.dm4": dm_image(first, detector + scan),
        "scan-fastest-bare.dm4": dm_image(first, **old),
        "scan-fastest-nm.dm4": dm_image(first, [(0.1, "nm")] * 2 + [(1.0, "")] * 2, **old),
        "unswapped-nm.dm4": dm_image(first, [(0.1, "nm")] * 2 + scan, **{"Meta Data": {"Data Order Swapped": False}}),
    }.items():
        expect(name, values, write_dm(name, [image])[0].transpose(2, 3, 0, 1))
    mislabelled = dm_image(values, [(1.0, "")] * 2 + [(0.1, "nm")] * 2, **swapped)
    expect("mislabelled.dm4", values, *write_dm("mislabelled.dm4", [mislabelled]))
    stack = dm_image(values.reshape(15, 7, 9), **{"4D STEM Tags": {"Scan shape X": "5", "Scan shape Y": "3"}})
    expect("stack.dm3", values, write_dm("stack.dm3", [stack])[0].reshape(SHAPE))
    write_dm("big-endian.dm3", [dm_image(values)], ">")
    expect("big-endian.dm3", values)
    write_dm("twins.dm4", [dm_image(values + 1, name="before"), dm_image(values, name="after")])
    write_dm("spectra.dm4", [dm_image(counts(shape=(9, 4, 4)), **{"Meta Data": {"Format": "Spectrum image"}})])


def write_mrc(name, values, order="<", extended=0, per_volume=0, least=0):
    words = np.zeros(256, f"{order}i4")
    mode = {"u1": 0, "i1": 0, "i2": 1, "f4": 2, "u2": 6, "f2": 12}[values.dtype.str[1:]]
    words[:4] = (*values.shape[:-3:-1], np.prod(values.shape[:-2]), mode)
    words[7:10], words[16:19] = (*words[:2], per_volume or words[2]), (1, 2, 3)
    words.view(f"{order}f4")[19:21] = least, 255
    words[22:24] = 401 if per_volume else 0, extended
    stored = values.astype(values.dtype.newbyteorder(order))
    (folder / name).write_bytes(words.tobytes() + bytes(extended) + stored.tobytes())


def direct_electron(stem, values, **changes):
    settings = {
        "Diffraction Pixel Size X": 0.4,
        "Diffraction Pixel Size Y": 0.4,
        "Instrument Accelerating Voltage (V)": 200000,
        "Scan - Enable": "Enable",
        "Scan - Size X": 5,
        "Scan - Size Y": 3,
        "Scan - Type": "Raster",
        "Specimen Pixel Size X (nanometers)": 3,
        "Specimen Pixel Size Y (nanometers)": 2,
        **{f"Scan - {name.replace('_', ' ')}": value for name, value in changes.items()},
    }
    (folder / f"{stem}_info.txt").write_text("".join(f"{key:<64}= {value}\r\n" for key, value in settings.items()))
    write_mrc(f"{stem}_movie.mrc", values)
    return f"{stem}_movie.mrc"


def movies():
    for number, dtype in enumerate(("u1", "i2", "u2", "f4")):
        values = counts(dtype) * 2
        name = direct_electron(f"20260101_{number}", values)
        expect(name, values, rosetta_mrc.file_reader(str(folder / name))[0]["data"])
    values = counts()
    snake = values.copy()
    snake[1::2] = snake[1::2, ::-1]
    expect(direct_electron("snake", snake, Type="Serpentine"), values)
    expect(direct_electron("part", values, ROI_Enable="Enable", ROI_Size_X=5, ROI_Size_Y=3, Size_X=64), values)
    direct_electron("repeated", np.stack([values + 1, values]), Repeats=2)
    direct_electron("dwelt", np.stack([values + 1, values], axis=2), Camera_Frames_Per_Point=2)
    direct_electron("spiral", values, Type="Spiral")
    write_mrc("big-endian.mrc", values, ">", extended=77, per_volume=5)
    expect("big-endian.mrc", values)
    signed = counts("i1", (4, 4, 7, 9))
    write_mrc("signed.mrc", signed, least=-40)
    expect("signed.mrc", signed, mrc.mrcReader(folder / "signed.mrc")["data"].reshape(signed.shape))
    square = counts("f4", (4, 4, 7, 9))
    mrc.mrcWriter(folder / "ncempy.mrc", square.reshape(16, 7, 9), (1, 1, 1))
    expect("ncempy.mrc", square)
    half = counts("f2") / 8
    write_mrc("half.mrc", half, ">", per_volume=5)
    expect("half.mrc", half.astype("f4"))


def block_file():
    values = counts("u1", (3, 5, 7, 7)) * 2
    steps = zip(values.shape, (2.0, 3.0, 0.02, 0.02), ("nm", "nm", "cm", "cm"))
    axes = [{"size": n, "scale": step, "offset": 0, "units": unit, "navigate": unit == "nm"} for n, step, unit in steps]
    recorded = {"blockfile_header": {"Beam_energy": 200_000, "Camera_length": 2500, "Note": ""}}
    signal = {
        "data": values,
        "axes": axes,
        "metadata": {},
        "original_metadata": recorded,
        "attributes": {"_lazy": False},
    }
    blockfile.file_writer(str(folder / "astar.blo"), signal, show_progressbar=False)
    expect("astar.blo", values)


def write_app5(name, values, position, within="", **options):
    def item(label, value):
        return f"<Item><Name>{label}</Name><Value>{value}</Value></Item>"

    scale = "<Offset>0</Offset><Scale>8E-04</Scale><Type><Index>2</Index><Text>Angle</Text></Type>"
    with h5py.File(folder / name, "w") as file:
        experiment = file.require_group(within) if within else file
        experiment["Metadata"] = np.bytes_(f"<Metadata><Data>{item('GunHighVoltage', 200000)}</Data></Metadata>")
        series = experiment.create_group("a0000000-0000-0000-0000-000000000001")
        for frame, (row, col) in enumerate(np.ndindex(values.shape[:2])):
            row, col = position(row, col)
            place = item("RequestedBeamPosition", f"<X>{1e-7 + 3e-9 * col}</X><Y>{2e-7 + 2e-9 * row}</Y>")
            xml = f"<Metadata><Calibration><X>{scale}</X><Y>{scale}</Y></Calibration><Metadata>{place}</Metadata></Metadata>"
            series.create_dataset(f"{frame}/Data", data=values[row, col], **options)
            series[f"{frame}/Metadata"] = np.bytes_(xml)
    expect(name, values)


def tiffs():
    def write(name, values, **options):
        tifffile.imwrite(folder / name, values, **{"photometric": "minisblack", **options})
        expect(name, values, tifffile.imread(folder / name).reshape(values.shape))

    square = (4, 4, 7, 9)
    for dtype in ("u1", "i2", "u4", "f4", "f8"):
        write(f"{dtype}.tif", counts(dtype))
    write("big.tif", counts(), bigtiff=True, byteorder=">")
    write("hyperstack.tif", counts(), imagej=True, resolution=(2.5, 2.5), metadata={"axes": "TZYX", "unit": "1/nm"})
    write("one-page.tif", counts("f4", square).reshape(16, 7, 9), imagej=True, truncate=True, byteorder=">")
    write("bare.tif", counts(shape=square), metadata=None, rowsperstrip=2)
    write("deflate.tif", counts(), compression="zlib")
    write("strips.tif", counts(shape=(2, 2, 401, 3)), compression="zlib", rowsperstrip=2, byteorder=">")
    write("predicted.tif", counts(), compression="zlib", predictor=True, byteorder=">")
    for dtype in ("u1", "i4"):
        write(f"predicted-{dtype}.tif", counts(dtype), compression="zlib", predictor=True, rowsperstrip=3)
    write("tiles.tif", counts(shape=(2, 3, 20, 35)), compression="zlib", tile=(16, 16))
    write("predicted-tiles.tif", counts(shape=(2, 3, 20, 35)), compression="zlib", tile=(16, 16), predictor=True)
    write("planes.tif", counts(shape=(5, 3, 7, 9)), photometric="rgb", planarconfig="separate")
    values = counts(shape=square)
    for row in values:
        tifffile.imwrite(folder / "appended.tif", row, append=True, photometric="minisblack")
    expect("appended.tif", values)
    for name, values, options in (
        ("lzw.tif", counts(shape=(2, 2, 90, 111)) // 2000 * 300, {"compression": "tiff_lzw"}),
        ("lzw-float.tif", counts("f4", square), {"compression": "tiff_lzw", "tiffinfo": {317: 3}}),
        ("packbits.tif", counts("u1", square) // 100, {"compression": "packbits"}),
        ("packbits-strips.tif", counts("u1", (2, 2, 11, 300)) // 250, {"compression": "packbits", "strip_size": 900}),
        ("lzw-strips.tif", counts(shape=square), {"compression": "tiff_lzw", "tiffinfo": {317: 2}, "strip_size": 54}),
    ):
        first, *others = [Image.fromarray(frame) for frame in values.reshape(-1, *values.shape[2:])]
        first.save(folder / name, save_all=True, append_images=others, **options)
        expect(name, values)
    half = counts("f2") / 8
    strips = {"rowsperstrip": 4}
    for name, options in (("half.tif", {}), ("half-deflate.tif", {"compression": "zlib", "byteorder": ">", **strips})):
        tifffile.imwrite(folder / name, half, photometric="minisblack", **options)
        expect(name, half.astype("f4"), tifffile.imread(folder / name))
    signed = counts("i2")
    line = {"axes": "TZYX", "cf": 0, "c0": -32768.0, "c1": 1.0}
    for name, options in (
        ("signed.tif", {"byteorder": ">"}),
        ("signed-deflate.tif", {"compression": "zlib", **strips}),
        ("signed-predicted.tif", {"compression": "zlib", "predictor": True, "byteorder": ">"}),
    ):
        tifffile.imwrite(folder / name, (signed.astype("i4") + 32768).astype("u2"), imagej=True, metadata=line, **options)
        expect(name, signed)
    tifffile.imwrite(folder / "picture.tif", counts(shape=(7, 9)))
    tifffile.imwrite(folder / "colours.tif", counts("u1", (4, 7, 9, 3)), photometric="rgb")


def merlin_raw():
    """Packed as LiberTEM unpacks it."""
    for chips, depth in ((1, 1), (1, 6), (1, 12), (1, 24), (4, 1), (4, 6), (4, 12), (4, 24)):
        shape = (2, 2, 128, 128) if chips == 4 else (2, 2, 5, 256)
        values = random.integers(0, 2**depth, shape).astype({12: "u2", 24: "u4"}.get(depth, "u1"))
        stored = b""
        for number, frame in enumerate(values.reshape(4, *shape[2:])):
            rows, width = frame.shape
            if chips == 4:
                turned = frame[::-1, ::-1]
                frame = np.hstack([turned[:64, :64], turned[:64, 64:], frame[:64, 64:], frame[:64, :64]])
                rows, width = frame.shape
            if depth == 24:
                frame, width = np.vstack([frame >> 12, frame & 4095]), 2 * width
            pixels = np.packbits(frame, bitorder="little") if depth == 1 else frame.astype(">u2" if depth > 6 else "u1")
            size, layout = (768, "2x2") if chips == 4 else (384, "1x1")
            header = f"MQ1,{number + 1:06},{size:05},{chips:02},{width:04},{rows:04},R64,   {layout},01,MQ1A,now,1ns,{depth},"
            stored += header.encode().ljust(size, b"\0") + pixels.reshape(-1, 8 // pixels.itemsize)[:, ::-1].tobytes()
        (folder / f"raw-{chips}-{depth}.mib").write_bytes(stored)
        expect(f"raw-{chips}-{depth}.mib", values)


def older_stempy():
    for version, dtype in ((1, "u2"), (2, "u1")):
        values = (counts("u1") % 3).astype(dtype)
        frames = values.reshape(15, 63)
        if version == 1:
            frames[3, 5] = 300
            lists = [(position, np.repeat(np.arange(63), frames[position])) for position in range(15)]
        else:
            frames[7] = 0
            lists = [(at, np.flatnonzero(frames[at] > turn)) for turn in (0, 1) for at in range(15) if at != 7]
        with h5py.File(folder / f"stempy-{version}.h5", "w") as file:
            if version > 1:
                file.attrs["version"] = version
            places = file.create_dataset("electron_events/scan_positions", data=[position for position, _ in lists])
            events = file.create_dataset("electron_events/frames", (len(lists),), h5py.vlen_dtype("u4"))
            for number, (_, pixels) in enumerate(lists):
                events[number] = pixels
            places.attrs.update(Nx=5, Ny=3)
            events.attrs.update(Nx=7, Ny=9)
        expect(f"stempy-{version}.h5", values)


def read_real(path):
    readers = {".blo": blockfile, ".dm3": digitalmicrograph, ".dm4": digitalmicrograph, ".mrc": rosetta_mrc}
    if path.suffix == ".tif":
        return tifffile.imread(path)
    if path.suffix == ".app5":
        return topspin.file_reader(str(path), show_progressbar=False)[-1]["data"]
    return np.asarray(readers[path.suffix].file_reader(str(path))[0]["data"])


for real in map(Path, sys.argv[2:]):
    expect(real.name, read_real(real))
if not names:
    gatan()
    movies()
    block_file()
    write_app5("raster.app5", counts("f4"), lambda row, col: (row, col))
    write_app5("snake.app5", counts(), lambda row, col: (row, 4 - col if row % 2 else col), within="b-0-0-0-0")
    write_app5("repacked.app5", counts(), lambda row, col: (row, col), compression="gzip")
    tiffs()
    merlin_raw()
    older_stempy()
print(json.dumps(names))
