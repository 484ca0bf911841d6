format: 1
name: row product
description: A sum over each row, whose bounds or subscripts are read from index arrays.
when: {nested: true, sums: true, indirect: true}
recipe:
  - privatize
  - parallelize
  - vectorize
