# The C library, and the clocks of OpenMP and MPI. Copies and fills have one overload for each type of array.
format: 1
library: libc
functions:
  - name: memcpy
    variants: &elements
      - {T: double}
      - {T: float}
      - {T: int}
      - {T: unsigned int}
      - {T: long}
      - {T: unsigned long}
      - {T: long long}
      - {T: unsigned long long}
    builtin: true
    requires: ["bytes % sizeof(${T}) == 0", "disjoint(dst, src)"]
    means: |
      void memcpy(${T} *dst, const ${T} *src, unsigned long bytes) {
        unsigned long n = bytes / sizeof(${T});
        for (unsigned long i = 0; i < n; i++) dst[i] = src[i];
      }

  - name: memset
    variants: *elements
    builtin: true
    requires: [value == 0, "bytes % sizeof(${T}) == 0"]
    means: |
      void memset(${T} *dst, int value, unsigned long bytes) {
        unsigned long n = bytes / sizeof(${T});
        for (unsigned long i = 0; i < n; i++) dst[i] = 0;
      }

  - {names: [malloc, calloc], effects: allocates, sets_errno: true, builtin: true}
  - {name: aligned_alloc, effects: allocates, sets_errno: true}
  - {name: free, effects: releases, builtin: true}
  - {names: [abs, labs, llabs], effects: pure, builtin: true, cost: 1, operation: abs}
  - {names: [printf, fprintf, puts, fputs, putchar, fputc, putc, fflush], effects: io, sets_errno: true}
  - {names: [clock, time, gettimeofday, clock_gettime], effects: clock, sets_errno: true}
  - {names: [omp_get_wtime, MPI_Wtime], effects: clock}
  - {name: omp_set_num_threads, effects: threads}
