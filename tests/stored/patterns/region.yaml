format: 1
name: region
description: Any region, before its nests are matched. Brings together the loops that walk the same arrays.
scope: region
recipe:
  - specialize
  - reshape
  - version
  - fuse
  - tile
  - sink
  - interchange
  - fuse
  - contract
  - pipeline
  - time-tile
  - hoist
  - unswitch: {cases: 4}
  - peel
  - clip
  - localize
  - vectorize-outer
