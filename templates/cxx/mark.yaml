# Each use starts with this call. Only its meaning sets `ran`, so `ran` shows which branch was taken.
format: 1
library: annopt-mark
functions:
  - name: annopt_mark
    requires: [wanted != 0]
    means: |
      void annopt_mark(int wanted, short *ran, long once) {
        for (long i = 0; i < once; i++) ran[i] = 1;
      }
