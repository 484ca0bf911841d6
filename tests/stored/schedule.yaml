format: 1
function: shift
line: 11
steps:
  - fuse
  - split: {loop: i, size: 256}
  - parallelize: {loop: i.outer}
  - vectorize: {within: i}
