# What `annopt tune` may try. A component that is not listed can still be left out of a recipe.
format: 1
# The values of each parameter. 0 lets the fast path choose a size when it runs.
parameters:
  unroll-and-jam:
    factor: [2, 3, 4, 6, 8, 12, 16]
    spread: [false, true]
    lag: [0, 1, 2, 4]
  split:
    size: [64, 256, 1024, 4096, 16384]
  tile:
    depth: [0, 32, 64, 96, 128, 192, 256, 384, 512]
  time-tile:
    depth: [0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]
    width: [0, 16, 32, 64, 128, 256, 512, 1024, 2048, 8192]
  pipeline:
    height: [0, 4, 8, 16, 32, 64, 128]
  peel:
    first: [0, 1, 2]
    last: [0, 1, 2]
  reformat:
    layout: [any, rows, runs, slices, diagonals]
# The components that may be put anywhere, on any loop, and how often each is drawn.
additions:
  unroll-and-jam: 12
  vectorize-outer: 3
  interchange: 3
  vectorize: 2
  parallelize: 2
  distribute: 2
  fuse: 2
  split: 1
  hoist: 1
  forward: 1
  sink: 1
  collapse: 1
  peel: 1
  clip: 1
  unswitch: 1
  tile: 1
  time-tile: 1
  pipeline: 1
  contract: 1
  recompute: 1
  localize: 1
  privatize: 1
  reformat: 1
  levels: 1
