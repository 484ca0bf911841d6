format: 1
name: region on a GPU
description: Any region, before its nests are shared out among threads. Sets products apart, and fuses the rest.
scope: region
target: cuda
recipe:
  - specialize
  - reshape
  - isolate
  - fuse
  - sink
  - fuse
  - contract
  - recompute
  - fuse
  - contract
  - localize
