format: 1
name: region
description: Any region, before its nests are matched. Brings together the loops that walk the same arrays.
scope: region
recipe:
  - specialize
  - interchange
  - fuse
  - contract
  - hoist
  - peel
