# The C library, and the clocks of OpenMP and MPI. Copies and fills have one overload for each type of array.
format: 1
library: libc
testing:
  headers: [string.h, stdlib.h, stdio.h, time.h, sys/time.h, sys/times.h, sys/resource.h, omp.h]
functions:
  - name: memcpy
    variants:
      - {T: double}
      - {T: float}
      - {T: int}
      - {T: unsigned int}
      - {T: long}
      - {T: unsigned long}
      - {T: long long}
      - {T: unsigned long long}
    builtin: true
    covers: ["bytes % sizeof(${T}) == 0"]
    requires: ["disjoint(dst, src)"]
    means: |
      void memcpy(${T} *dst, const ${T} *src, unsigned long bytes) {
        unsigned long n = bytes / sizeof(${T});
        for (unsigned long i = 0; i < n; i++) dst[i] = src[i];
      }

  - name: memset
    variants: [{T: double}, {T: float}]
    builtin: true
    covers: [value == 0, "bytes % sizeof(${T}) == 0"]
    means: |
      void memset(${T} *dst, int value, unsigned long bytes) {
        unsigned long n = bytes / sizeof(${T});
        for (unsigned long i = 0; i < n; i++) dst[i] = 0;
      }

  - name: memset
    variants:
      - {T: int}
      - {T: unsigned int}
      - {T: long}
      - {T: unsigned long}
      - {T: long long}
      - {T: unsigned long long}
      - {T: char}
      - {T: signed char}
      - {T: unsigned char}
    builtin: true
    covers: ["bytes % sizeof(${T}) == 0"]
    means: |
      void memset(${T} *dst, int value, unsigned long bytes) {
        unsigned long n = bytes / sizeof(${T});
        for (unsigned long i = 0; i < n; i++) dst[i] = (${T})((unsigned char)value * 0x0101010101010101UL);
      }

  - {names: [malloc, calloc], effects: allocates, sets_errno: true, builtin: true}
  - {name: aligned_alloc, effects: allocates, sets_errno: true}
  - {name: free, effects: releases, builtin: true}
  - {names: [abs, labs, llabs], effects: pure, builtin: true, cost: 1, operation: abs}
  - {names: [printf, fprintf, puts, fputs, putchar, fputc, putc, fflush], effects: io, sets_errno: true}
  - {names: [clock, time, times, gettimeofday, clock_gettime, timespec_get, getrusage], effects: clock, sets_errno: true}
  - {names: [exit, _Exit, abort], effects: exits}
  - {name: omp_get_wtime, effects: clock}
  - {name: MPI_Wtime, effects: clock, testing: {skip: "mpi.h comes with MPI, not with the C library"}}
  - {name: omp_set_num_threads, effects: threads}
