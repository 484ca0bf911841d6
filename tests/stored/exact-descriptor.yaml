format: 1
name: ring
kind: graph
shape: [4, 4]
field: pattern
symmetry: general
exact: true
constant: true
nonzeros: 5
pieces:
- {at: [0, 1], repeat: [{times: 3, step: [1, 1]}]}
entries:
  3: [0, 2]
