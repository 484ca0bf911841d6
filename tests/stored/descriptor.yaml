format: 1
shape: [500, 500]
nonzeros: 2898
band: [-197, 194]
row_lengths:
- {least: 2, most: 2, rows: 2}
- {least: 3, most: 3, rows: 298}
- {least: 4, most: 4, rows: 5}
- {least: 5, most: 5, rows: 6}
- {least: 6, most: 6, rows: 13}
- {least: 7, most: 7, rows: 19}
- {least: 8, most: 9, rows: 45}
- {least: 10, most: 10, rows: 37}
- {least: 11, most: 12, rows: 30}
- {least: 13, most: 15, rows: 35}
- {least: 16, most: 18, rows: 10}
parts:
- name: diagonals
  rows: [0, 288]
  nonzeros: 863
  band: [-1, 1]
  diagonals:
  - {offset: -1}
  - {offset: 0}
  - {offset: 1}
  row_lengths:
  - {least: 2, most: 2, rows: 1}
  - {least: 3, most: 3, rows: 287}
- name: scattered
  rows: [288, 500]
  nonzeros: 2035
  band: [-197, 194]
  row_lengths:
  - {least: 2, most: 2, rows: 1}
  - {least: 3, most: 3, rows: 11}
  - {least: 4, most: 4, rows: 5}
  - {least: 5, most: 5, rows: 6}
  - {least: 6, most: 6, rows: 13}
  - {least: 7, most: 7, rows: 19}
  - {least: 8, most: 9, rows: 45}
  - {least: 10, most: 10, rows: 37}
  - {least: 11, most: 12, rows: 30}
  - {least: 13, most: 15, rows: 35}
  - {least: 16, most: 18, rows: 10}
  clusters:
  - {rows: [298, 500], columns: [296, 500], nonzeros: 2005}
