"""Sparse matrices of SciPy, NetworkX and PyTorch, multiplied by kernels that annopt has specialized."""
