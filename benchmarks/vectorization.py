"""Which kernels' arithmetic the compiler has vectorized on this processor."""

import os
import re
import sys
import tempfile

from skimage import data
from timing import print_table

from napari_color_clustering.core.jit import _Kernel
from napari_color_clustering.methods import METHODS

VECTOR_ARITHMETIC = re.compile(r"= (f?add|f?mul|f?sub|fdiv|shl|select|tail call)\b[^<\n]*<\d+ x ")

with tempfile.TemporaryDirectory() as folder:
    os.environ["NUMBA_CACHE_DIR"] = folder  # Code from the cache cannot be inspected.
    for method in METHODS.values():
        method.run(data.coffee())
    rows = {
        (kernel.function.__module__.rpartition(".")[2], kernel.function.__name__): sum(
            len(VECTOR_ARITHMETIC.findall(code))
            for code in kernel.dispatcher.inspect_llvm().values()
        )
        for name, module in list(sys.modules.items())
        if name.startswith("napari_color_clustering")
        for kernel in vars(module).values()
        if isinstance(kernel, _Kernel) and kernel.dispatcher.signatures
    }
print_table(["module", "kernel", "vector operations"], sorted((*key, n) for key, n in rows.items()))
