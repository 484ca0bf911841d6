# FFTW 3. A plan keeps the arrays that it was made for, and `execute` works on those.
format: 1
library: fftw
link: [-lfftw3, -lfftw3f]
testing: {headers: [fftw3.h]}
families:
  - {f: fftw}
  - {f: fftwf}
functions:
  - name: ${f}_plan_${kind}
    effects: computes
    keeps: true
    variants: [
      {kind: dft}, {kind: dft_1d}, {kind: dft_2d}, {kind: dft_3d}, {kind: many_dft},
      {kind: dft_r2c}, {kind: dft_r2c_1d}, {kind: dft_r2c_2d}, {kind: dft_r2c_3d}, {kind: many_dft_r2c},
      {kind: dft_c2r}, {kind: dft_c2r_1d}, {kind: dft_c2r_2d}, {kind: dft_c2r_3d}, {kind: many_dft_c2r},
      {kind: r2r}, {kind: r2r_1d}, {kind: r2r_2d}, {kind: r2r_3d}, {kind: many_r2r}]

  - name: ${f}_execute${kind}
    effects: computes
    variants: [{kind: ""}, {kind: _dft}, {kind: _dft_r2c}, {kind: _dft_c2r}, {kind: _r2r}, {kind: _split_dft}]

  - {names: ["${f}_destroy_plan", "${f}_cleanup"], effects: computes}
  - {names: ["${f}_malloc", "${f}_alloc_real", "${f}_alloc_complex"], effects: allocates}
  - {name: "${f}_free", effects: releases}
