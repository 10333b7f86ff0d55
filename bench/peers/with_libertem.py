"""Screening with LiberTEM: its cluster already started, all masks and the sum in one run, a shard at a time."""

import glob

import libertem
import numpy as np
from libertem.api import Context
from libertem.udf.masks import ApplyMasksUDF
from libertem.udf.sum import SumUDF
from serve import JOB, screening_masks, serve

if __name__ == "__main__":
    masks = screening_masks()
    with Context.make_with("dask", cpus=JOB["threads"], gpus=0) as context:

        def screen():
            images = []
            for shard in sorted(glob.glob(JOB["path"].replace("_master.h5", "_data_*.h5"))):
                dataset = context.load("hdf5", path=shard, ds_path="entry/data/data")
                udfs = [ApplyMasksUDF(mask_factories=lambda: masks, mask_count=len(masks), use_sparse=False), SumUDF()]
                images.append(context.run_udf(dataset=dataset, udf=udfs)[0]["intensity"].data[:, 0])
            return np.concatenate(images)

        serve(f"LiberTEM {libertem.__version__}", screen)
