# Written by `annopt tune`. A trial's time is a share of the recipe's.
format: 1
regions:
  - file: solver.c
    function: shift
    form: 706ff6afb0384486
    machine: 'node (family 25, model 1), 2 cores'
    speedup: 1.158
    variant: 1cde5b8b469ef092
    steps:
      - fuse
      - {split: {loop: i, size: 512}}
      - {vectorize: {within: i}}
    trials:
      - {variant: 1cde5b8b469ef092, time: 0.864, edits: {parallelize in i: skip, split i: {split: {loop: i, size: 512}}}}
      - {variant: 052c875a45d3fafb, outcome: hung}
  - file: solver.c
    function: step
    form: 7f41d8fd16d24e13
    machine: 'node (family 25, model 1), 2 cores'
    target: cuda
