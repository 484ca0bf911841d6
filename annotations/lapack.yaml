# LAPACK's drivers and its commonest computational routines, under their Fortran names and those of LAPACKE.
format: 1
library: lapack
link: [-llapacke, -lopenblas]
threaded: true
testing: {headers: [lapacke.h]}
families:
  - {pre: "", post: _}
  - {pre: LAPACKE_, post: ""}
functions:
  - names: ["${pre}s${r}${post}", "${pre}d${r}${post}", "${pre}c${r}${post}", "${pre}z${r}${post}"]
    effects: computes
    variants: [
      {r: gesv}, {r: gesvx}, {r: gbsv}, {r: gtsv}, {r: posv}, {r: ppsv}, {r: pbsv}, {r: ptsv}, {r: sysv}, {r: gels},
      {r: gelsd}, {r: gelss}, {r: gelsy}, {r: gglse}, {r: geev}, {r: gees}, {r: ggev}, {r: gesvd}, {r: gesdd},
      {r: getrf}, {r: getrs}, {r: getri}, {r: gecon}, {r: gbtrf}, {r: gbtrs}, {r: gttrf}, {r: gttrs}, {r: potrf},
      {r: potrs}, {r: potri}, {r: pocon}, {r: pptrf}, {r: pptrs}, {r: pbtrf}, {r: pbtrs}, {r: pttrf}, {r: pttrs},
      {r: sytrf}, {r: sytrs}, {r: sytri}, {r: trtrs}, {r: trtri}, {r: geqrf}, {r: geqp3}, {r: gelqf}, {r: gehrd},
      {r: gebrd}, {r: hseqr}, {r: steqr}, {r: stedc}, {r: lacpy}, {r: laset}, {r: laswp}, {r: lange}]

  - names: ["${pre}s${r}${post}", "${pre}d${r}${post}"]
    effects: computes
    variants: [
      {r: syev}, {r: syevd}, {r: syevr}, {r: syevx}, {r: sygv}, {r: sygvd}, {r: spev}, {r: sbev}, {r: stev}, {r: sytrd},
      {r: orgqr}, {r: ormqr}, {r: orglq}, {r: ormlq}, {r: lansy}]

  - names: ["${pre}c${r}${post}", "${pre}z${r}${post}"]
    effects: computes
    variants: [
      {r: heev}, {r: heevd}, {r: heevr}, {r: heevx}, {r: hegv}, {r: hegvd}, {r: hesv}, {r: hetrf}, {r: hetrs},
      {r: hetrd}, {r: ungqr}, {r: unmqr}, {r: lanhe}]
