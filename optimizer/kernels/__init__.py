"""Stand-alone library kernels, generated from the meanings of annotated routines."""
