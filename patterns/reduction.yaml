format: 1
name: reduction
description: One loop whose iterations add to the same scalars.
when: {nested: false, sums: true, indirect: false}
recipe:
  - privatize
  - parallelize
  - vectorize
