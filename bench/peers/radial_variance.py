"""A user's radial variance as a LiberTEM UDF, on a cluster that has already started."""

import dask
import libertem
import numpy as np
from distributed import Scheduler
from libertem.api import Context
from libertem.executor.dask import DaskJobExecutor, cluster_spec
from libertem.udf import UDF
from serve import JOB, serve


class RadialVariance(UDF):
    def get_result_buffers(self) -> dict[str, object]:
        return {"variance": self.buffer(kind="nav", extra_shape=self.params.size.shape, dtype="float64")}

    def process_frame(self, frame: np.ndarray) -> None:
        ring, size = self.params.ring, self.params.size
        values = frame.ravel().astype(np.float64)
        mean = np.bincount(ring, values) / size
        self.results.variance[:] = np.bincount(ring, values * values) / size - mean * mean


if __name__ == "__main__":
    ring = np.load(JOB["ring"]).astype(np.intp)
    # Dask has its workers give freed memory back at once. Whether each frame then pays for new pages is chance.
    keeping = {"MALLOC_TRIM_THRESHOLD_": 2**30, "MALLOC_MMAP_THRESHOLD_": 2**25}
    dask.config.set({f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in keeping.items()})
    # By default the cluster would listen on every network.
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    workers = cluster_spec(cpus=JOB["threads"], cudas=0, has_cupy=False, options=dict(loopback))
    scheduler = {"cls": Scheduler, "options": loopback}
    with Context(DaskJobExecutor.make_local(workers, {"scheduler": scheduler})) as context:
        dataset = context.load("npy", path=JOB["path"])
        udf = RadialVariance(ring=ring, size=np.bincount(ring))
        serve(f"LiberTEM {libertem.__version__}", lambda: context.run_udf(dataset=dataset, udf=udf)["variance"].data)
