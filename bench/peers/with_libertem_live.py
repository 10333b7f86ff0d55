"""Receive one scan of Stream V1 with LiberTEM-live, as five masks and the sum. Prints when it ended, and its counts.

with_libertem_live.py PORT ROWS COLS SIDE RADIUS
"""

import json
import sys
import time
from typing import Any

import numpy as np
from libertem.executor.pipelined import PipelinedExecutor
from libertem.udf.masks import ApplyMasksUDF
from libertem.udf.sum import SumUDF
from libertem_live.api import LiveContext
from libertem_live.detectors.dectris.connection import DectrisDetectorConnection

PORT, ROWS, COLS, SIDE, RADIUS = map(int, sys.argv[1:])


class Settings:
    """Stands in for the detector's web interface, which the player does not have."""

    def detectorConfig(self, name: str) -> dict[str, int]:
        return {"value": 16 if name == "bit_depth_image" else SIDE}

    def setStreamConfig(self, name: str, value: str) -> None:
        pass


class Connection(DectrisDetectorConnection):  # type: ignore[misc]
    def get_api_client(self) -> Any:
        return Settings()


if __name__ == "__main__":
    row, col = np.indices((SIDE, SIDE))
    distance = np.hypot(row - SIDE // 2, col - SIDE // 2)
    dark_field = (distance > RADIUS) & (distance <= 2 * RADIUS)
    masks = np.array([row >= 0, distance <= RADIUS, dark_field, row, col], np.float32)
    udfs = [ApplyMasksUDF(mask_factories=lambda: masks, mask_count=len(masks), use_sparse=False), SumUDF()]
    executor = PipelinedExecutor(spec=PipelinedExecutor.make_spec(cpus=range(2), cudas=[]))
    with LiveContext(executor=executor) as context, Connection("", 0, "127.0.0.1", PORT, buffer_size=512) as connection:
        # The first scan warms it up.
        for _ in range(2):
            pending = connection.wait_for_acquisition(timeout=600)
            scan = context.make_acquisition(
                conn=connection, nav_shape=(ROWS, COLS), pending_aq=pending, frames_per_partition=4096
            )
            images = context.run_udf(dataset=scan, udf=udfs)[0]["intensity"].data
        print(json.dumps(dict(ended=time.time(), counts=float(images[..., 0].sum(dtype=float)))), flush=True)
