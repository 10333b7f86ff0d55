"""Play a 4D .npy file through one of LiberTEM-live's own simulators, on 127.0.0.1. Prints the port, and runs until killed.

libertem_live_simulators.py dectris-python|dectris-rust|merlin|merlin-endless FILE FOLDER
"""

import importlib
import sys
import threading
import time
from pathlib import Path

import numpy as np
from libertem_live.detectors.dectris.sim import RustedReplay, ZMQReplay
from libertem_live.detectors.merlin.sim import CameraSim

LOOPBACK = "127.0.0.1"
MPX_PREFIX_BYTES = 15

sys.path.append(str(Path(__file__).parents[1] / "simulators"))
detector = importlib.import_module("detector")
kind, counts, folder = sys.argv[1], np.load(sys.argv[2]), Path(sys.argv[3])
frames = counts.reshape(-1, *counts.shape[2:])
numbers = range(len(frames))

if kind.startswith("merlin"):
    source = detector.Merlin(frames, counts.shape[1])
    path = folder / "source.mib"
    path.write_bytes(b"".join(source.image(1, n, n)[0][MPX_PREFIX_BYTES:] for n in numbers))
    ports = dict(host=LOOPBACK, data_port=0, control_port=0, trigger_port=0)
    camera = CameraSim(str(path), counts.shape[:2], continuous=kind == "merlin-endless", **ports)
    camera.start()
    camera.wait_for_listen()
    print(camera.server_t.sockname[1], flush=True)
    time.sleep(600)
else:
    source = detector.Dectris1(frames, None)
    parts = [*source.start(1, len(frames)), *(part for n in numbers for part in source.image(1, n, n)), *source.end(1)]
    path = folder / "source.dump"
    path.write_bytes(b"".join(len(part).to_bytes(8, "little") + part for part in parts))
    arm = threading.Event()
    replay = (RustedReplay if kind == "dectris-rust" else ZMQReplay)(
        f"tcp://{LOOPBACK}", True, str(path), kind, arm_event=arm, trigger_event=threading.Event(), daemon=True
    )
    replay.start()
    replay.wait_for_listen()
    print(replay.port, flush=True)
    while True:
        arm.set()
        time.sleep(1)
