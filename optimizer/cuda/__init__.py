"""The regions of a file as CUDA: kernels in a `.cu` file, and a fast path on the host that drives them."""
