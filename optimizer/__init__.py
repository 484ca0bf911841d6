"""annopt rewrites C and C++ that calls numerical libraries into fused, guarded OpenMP."""

__version__ = "0.1.0"
