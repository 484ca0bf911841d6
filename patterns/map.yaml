format: 1
name: map
description: Each iteration computes elements of its own.
when: {sums: false, indirect: false}
recipe:
  - unroll-and-jam: {factor: 8}
  - privatize
  - parallelize
  - vectorize
  - forward
