from importlib.util import find_spec

# Collecting doctests imports every module, and these cannot be imported without PyTorch.
collect_ignore_glob = [] if find_spec("torch") else ["src/overparam/networks", "src/overparam/papers/network_*"]
