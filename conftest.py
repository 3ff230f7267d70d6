import gc
import os
from importlib.util import find_spec

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in several processes already
gc.set_threshold(100_000)  # the libraries under test make a million lasting objects, which are slow to search

# Collecting doctests imports every module, and these cannot be imported without PyTorch.
collect_ignore_glob = [] if find_spec("torch") else ["src/overparam/networks", "src/overparam/papers/network_*"]
