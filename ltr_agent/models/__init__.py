"""The in-process engine, and the one way any chat model is called."""

import os

# oneDNN keeps a kernel for each of its last 1,024 shapes, and torch as many again for each thread. Attention meets
# new shapes at every call, so in bfloat16 those grew to 900 MB. The limits are read when any model first runs.
KEPT_KERNELS = 192
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(KEPT_KERNELS))
os.environ.setdefault("LRU_CACHE_CAPACITY", str(KEPT_KERNELS))
