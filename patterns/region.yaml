format: 1
name: region
description: Any region, before its nests are matched. Brings together the loops that walk the same arrays.
scope: region
recipe:
  - level-synchronize
  - converge
  - specialize
  - reshape
  - version
  - fuse
  - panel
  - tile
  - sink
  - interchange
  - fuse
  - contract
  - pipeline
  - time-tile
  - precompute
  - hoist
  - unswitch: {cases: 4}
  - peel
  - clip
  - localize
  - vectorize-outer
  - defer
  - block-edges
  - reformat
  - levels
