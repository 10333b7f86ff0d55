"""Play a 4D .npy file as a detector sends it, on 127.0.0.1. Prints the port, and then when each series began and ended.

dectris1 and dectris2 are Stream V1 and V2 on a ZeroMQ PUSH socket, and merlin is Merlin's data port. It waits for the
receiver.

    detector.py dectris2 scan.npy --port 31001 --rate 30000 --repeat 16 --series 3
    detector.py merlin scan.npy --flyback 1 --drop 40 41
"""

import argparse
import hashlib
import io
import itertools
import json
import socket
import time
from collections.abc import Callable
from typing import Any

import cbor2
import h5py
import hdf5plugin
import numpy as np
import zmq

Array = np.ndarray[Any, Any]
Parts = list[bytes]

MODEL = "Dectris ARINA Si"
ENERGY_EV = 200000.0
FRAMES_BETWEEN_NAPS = 64


def compressed(frames: Array) -> Parts:
    """Each frame as the bitshuffle filter stores it, which is also how Dectris sends it."""
    with h5py.File(io.BytesIO(), "w") as file:
        stack = file.create_dataset("frames", data=frames, chunks=(1, *frames.shape[1:]), **hdf5plugin.Bitshuffle())
        return [stack.id.read_direct_chunk((n, 0, 0))[1] for n in range(len(frames))]


def text(**fields: Any) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()


class Dectris1:
    def __init__(self, frames: Array, mask: Array | None) -> None:
        self.mask, self.bits, self.size = mask, 8 * frames.itemsize, list(frames.shape[:0:-1])
        about = dict(htype="dimage_d-1.0", shape=self.size, type=frames.dtype.name, encoding=f"bs{self.bits}-lz4<")
        self.parts = [(text(**about, size=len(blob)), blob) for blob in compressed(frames)]

    def start(self, series: int, count: int) -> Parts:
        settings = text(
            nimages=1,
            ntrigger=count,
            trigger_mode="exte",
            x_pixels_in_detector=self.size[0],
            y_pixels_in_detector=self.size[1],
            bit_depth_image=self.bits,
            count_time=1e-5,
            frame_time=1e-5,
            description=MODEL,
            photon_energy=ENERGY_EV,
        )
        detail = "basic" if self.mask is None else "all"
        parts = [text(htype="dheader-1.0", series=series, header_detail=detail), settings]
        if self.mask is not None:
            arrays: dict[str, Array] = {
                "dflatfield-1.0": np.ones(self.mask.shape, "<f4"),
                "dpixelmask-1.0": self.mask.astype("<u4"),
                "dcountrate_table-1.0": np.arange(4, dtype="<f4").repeat(2).reshape(4, 2),
            }
            for htype, array in arrays.items():
                parts += [text(htype=htype, shape=array.shape[::-1], type=array.dtype.name), array.tobytes()]
        return parts

    def image(self, series: int, number: int, frame: int) -> Parts:
        about, blob = self.parts[frame]
        first = text(htype="dimage-1.0", series=series, frame=number, hash=hashlib.md5(about).hexdigest())
        times = text(htype="dconfig-1.0", start_time=10000 * number, stop_time=10000 * number + 9900, real_time=9900)
        return [first, about, blob, times]

    def end(self, series: int) -> Parts:
        return [text(htype="dseries_end-1.0", series=series)]


TYPED_ARRAY_TAGS = {1: 64, 2: 69, 4: 70}
DATE = cbor2.CBORTag(0, "2026-01-01T12:00:00.000+00:00")
CLOCK_HZ = 50_000_000


class Dectris2:
    def __init__(self, frames: Array, mask: Array | None) -> None:
        self.mask, self.dtype, self.shape, self.blobs = mask, frames.dtype, list(frames.shape[1:]), compressed(frames)

    def channels(self, size: int, content: object) -> dict[str, cbor2.CBORTag]:
        return {"threshold_1": cbor2.CBORTag(40, [self.shape, cbor2.CBORTag(TYPED_ARRAY_TAGS[size], content)])}

    def message(self, kind: str, series: int, **fields: Any) -> Parts:
        whole = dict(type=kind, series_id=series, series_unique_id=f"{series:026d}", **fields)
        return [cbor2.dumps(cbor2.CBORTag(55799, whole))]

    def start(self, series: int, count: int) -> Parts:
        mask = {} if self.mask is None else dict(pixel_mask=self.channels(4, self.mask.astype("<u4").tobytes()))
        return self.message(
            "start",
            series,
            arm_date=DATE,
            channels=["threshold_1"],
            count_time=1e-5,
            frame_time=1e-5,
            user_data=None,
            detector_description=MODEL,
            image_dtype=self.dtype.name,
            image_size_x=self.shape[1],
            image_size_y=self.shape[0],
            incident_energy=ENERGY_EV,
            number_of_images=count,
            pixel_mask_enabled=bool(mask),
            **mask,
        )

    def image(self, series: int, number: int, frame: int) -> Parts:
        packed = cbor2.CBORTag(56500, ["bslz4", self.dtype.itemsize, self.blobs[frame]])
        return self.message(
            "image",
            series,
            image_id=number,
            real_time=[495, CLOCK_HZ],
            series_date=DATE,
            user_data=None,
            start_time=[500 * number, CLOCK_HZ],
            stop_time=[500 * number + 495, CLOCK_HZ],
            data=self.channels(self.dtype.itemsize, packed),
        )

    def end(self, series: int) -> Parts:
        return self.message("end", series)


class Merlin:
    def __init__(self, frames: Array, per_row: int) -> None:
        self.frames, self.per_row = frames.astype(frames.dtype.newbyteorder(">")), per_row
        self.depth = {1: 6, 2: 12, 4: 24}[frames.itemsize]

    def framed(self, content: bytes) -> Parts:
        return [b"MPX,%010d," % (len(content) + 1) + content]

    def start(self, series: int, count: int) -> Parts:
        fields = {"Counter Depth (number)": self.depth, "Frames in Acquisition (Number)": count}
        fields["Frames per Trigger (Number)"] = self.per_row
        lines = "".join(f"{name}:\t{value}\r\n" for name, value in fields.items())
        return self.framed(f"HDR,\t\r\n{lines}End\t".ljust(2048).encode())

    def image(self, series: int, number: int, frame: int) -> Parts:
        rows, cols = self.frames.shape[1:]
        header = (
            f"MQ1,{number + 1:06d},00384,01,{cols:04d},{rows:04d},U{8 * self.frames.itemsize:02d},   1x1,01,"
            f"2026-01-01 12:00:00.000000,0.001000,0,0,0,{'0.000000E+0,' * 8}3RX,{'000,' * 27}"
            f"MQ1A,2026-01-01T12:00:00.000000000Z,1000000ns,{self.depth},"
        )
        return self.framed(header.encode().ljust(384, b"\0") + self.frames[frame].tobytes())

    def end(self, series: int) -> Parts:
        return []


def listen(protocol: str, port: int) -> tuple[Callable[[Parts], None], Callable[[], None]]:
    """A function that sends one message's parts, and one that waits until all are out."""
    if protocol == "merlin":
        server = socket.create_server(("127.0.0.1", port))
        print(server.getsockname()[1], flush=True)
        link = server.accept()[0]
        return lambda parts: link.sendall(b"".join(parts)), link.close
    context = zmq.Context()
    push = context.socket(zmq.PUSH)
    push.bind(f"tcp://127.0.0.1:{port or '*'}")
    print(push.getsockopt_string(zmq.LAST_ENDPOINT).rsplit(":", 1)[1], flush=True)
    # Past pyzmq's wrappers, which cost more than the sending.
    send_part, more = zmq.backend.Socket.send, int(zmq.SNDMORE)

    def send(parts: Parts) -> None:
        for part in parts[:-1]:
            send_part(push, part, more)
        send_part(push, parts[-1])

    return send, context.destroy


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("protocol", choices=("dectris1", "dectris2", "merlin"))
    parser.add_argument("file")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--rate", type=float, default=float("inf"), help="frames a second")
    parser.add_argument("--repeat", type=int, default=1, help="send the rows so many times over, as one longer scan")
    parser.add_argument("--series", type=int, default=1)
    parser.add_argument("--pause", type=float, default=0.5, help="seconds before each series, and after the last")
    parser.add_argument("--flyback", type=int, default=0, help="extra frames at the end of each row")
    parser.add_argument("--drop", type=int, nargs="*", default=[], help="frame numbers that are never sent")
    parser.add_argument("--abort", type=int, help="end each series after so many frames")
    parser.add_argument("--mask", help=".npy: the bad pixels, for Dectris's header")
    return parser.parse_args()


def main() -> None:
    given = arguments()
    counts, mask = np.load(given.file), np.load(given.mask) if given.mask else None
    rows, cols = counts.shape[:2]
    frames = counts.reshape(-1, *counts.shape[2:])
    with_flyback = np.pad(np.arange(rows * cols).reshape(rows, cols), ((0, 0), (0, given.flyback)), "edge")
    order = np.tile(with_flyback.ravel(), given.repeat).tolist()
    if mask is not None:
        frames[:, mask != 0] = np.iinfo(frames.dtype).max
    detector: Dectris1 | Dectris2 | Merlin
    if given.protocol == "merlin":
        detector = Merlin(frames, cols + given.flyback)
    else:
        detector = Dectris1(frames, mask) if given.protocol == "dectris1" else Dectris2(frames, mask)
    dropped = set(given.drop)
    sent = [each for each in itertools.islice(enumerate(order), given.abort) if each[0] not in dropped]
    everything = [[detector.image(series + 1, *each) for each in sent] for series in range(given.series)]
    send, close = listen(given.protocol, given.port)
    for series, messages in enumerate(everything, 1):
        time.sleep(given.pause)
        send(detector.start(series, len(order)))
        began = time.time()
        for count, parts in enumerate(messages):
            if count % FRAMES_BETWEEN_NAPS == 0 and (early := began + count / given.rate - time.time()) > 0:
                time.sleep(early)
            send(parts)
        if last := detector.end(series):
            send(last)
        print(json.dumps(dict(series=series, frames=len(messages), began=began, ended=time.time())), flush=True)
    time.sleep(given.pause)
    close()


if __name__ == "__main__":
    main()
