"""The process behind the package, under threads, forks, clusters, Ctrl-C and kills.  use_process.py FIXTURES"""

import multiprocessing
import os
import pty
import signal
import subprocess
import sys
import threading
import time
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import stemkit

FRAMES = np.random.default_rng(1).integers(0, 60_000, (8, 6, 7, 9), dtype=np.uint16)
PATIENCE_SECONDS = 120
# Work that does not end by itself.
ENDLESS = "stemkit.ptycho(mos2, voltage=80, semiangle=25, step=0.36, iterations=100_000, threads=1)"
same = np.testing.assert_array_equal


def bridges(parent=None):
    return [each for each in psutil.Process(parent).children() if is_running(each) and "bridge" in each.cmdline()]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(happened):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def script(code, **pipes):
    start = "import os, sys, time, stemkit\nmos2 = stemkit.open(sys.argv[1] + '/crystals/mos2.h5')\n"
    words = [sys.executable, "-u", "-W", "ignore", "-c", start + code, sys.argv[1]]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True, start_new_session=True, **pipes)


def read_until(terminal, wanted):
    shown = b""
    while wanted.encode() not in shown:
        shown += os.read(terminal, 4096)
    return shown.decode(errors="replace")


class Process(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore")
        np.save("frames.npy", FRAMES)
        self.scan = stemkit.open("frames.npy")

    def test_threads_share_one_process_that_opens_no_port(self):
        def work(row):
            found = stemkit.image(self.scan, detector={"all": "rectangle:0:7,0:9"}, region=np.s_[row, :])
            return found["all"][0], [self.scan[row, col] for col in range(6)]

        with ThreadPoolExecutor(4) as pool:
            sums, frames = zip(*pool.map(work, range(8)))
        same(sums, FRAMES.sum((2, 3)))
        same(frames, FRAMES)
        [child] = bridges()
        self.assertEqual(child.net_connections(), [])

    def test_a_fork_has_its_own_process_and_leaves_its_parents_results(self):
        result = stemkit.image(self.scan, detector={"all": "rectangle:0:7,0:9"})
        loaded = stemkit.load(FRAMES)

        def work():
            nonlocal result
            result = None
            same(loaded[3], FRAMES[3])
            assert len(bridges()) == 1

        fork = multiprocessing.get_context("fork").Process(target=work)
        fork.start()
        same(loaded[2], FRAMES[2])
        fork.join()
        self.assertEqual((fork.exitcode, result.folder.exists(), loaded.resident_bytes > 0), (0, True, True))

    def test_a_cluster_of_two_processes_sums_a_scan(self):
        from distributed import Client

        cluster = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with Client(processes=True, **cluster) as client:
            for scan in (self.scan, stemkit.load(FRAMES)):
                same(scan.to_dask((1, 3, 7, 9)).sum((0, 1)).compute(), FRAMES.sum((0, 1)))
            for worker in client.scheduler_info()["workers"]:
                same(client.submit(np.asarray, self.scan, workers=[worker], pure=False).result(), FRAMES)

    def test_when_the_process_dies_a_call_says_so_and_the_next_recovers(self):
        [child] = bridges()
        child.suspend()
        threading.Timer(0.2, child.kill).start()
        with self.assertRaisesRegex(stemkit.StemkitError, "process.* ended"):
            self.scan[0]
        same(self.scan[1], FRAMES[1])
        [child] = bridges()
        child.kill()
        wait_until(lambda: not psutil.pid_exists(child.pid))
        same(self.scan[2], FRAMES[2])

    def test_a_bar_shows_ctrl_c_cancels_and_a_killed_python_leaves_nothing(self):
        terminal, screen = pty.openpty()
        code = f"""
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
print(stemkit.image(mos2).folder.parent.parent)
try: {ENDLESS}
except KeyboardInterrupt: print(stemkit.inspect(mos2)["ready"])
if not os.fork(): time.sleep({2 * PATIENCE_SECONDS})
print("forked", file=sys.stderr)
{ENDLESS}"""
        with script(code, stderr=screen) as python:
            try:
                folder = Path(python.stdout.readline().strip())
                [child] = bridges(python.pid)
                self.assertRegex(read_until(terminal, "%"), "\r.* [█░]{24} \\d+%")
                os.killpg(python.pid, signal.SIGINT)
                self.assertEqual((python.stdout.readline(), bridges(python.pid)), ("True\n", [child]))
                read_until(terminal, "forked")
                read_until(terminal, "%")
                self.assertTrue(folder.exists())
                python.kill()
                wait_until(lambda: not is_running(child))
                self.assertFalse(folder.exists())
            finally:
                os.killpg(python.pid, signal.SIGKILL)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
