format: 1
name: contraction
description: A nest that sums over one of its indices, as a product of a matrix and a vector does.
when: {nested: true, sums: true, indirect: false}
recipe:
  - unroll-and-jam: {factor: 8, spread: true}
  - privatize
  - parallelize
  - vectorize
