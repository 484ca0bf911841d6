#include <stdio.h>

#include "cooling.h"

enum { CELLS = 1000000, STEPS = 200 };

static double source[CELLS], u[CELLS], rate[CELLS];

int main(void)
{
  source[CELLS / 2] = 100;
  for (int step = 1; step <= STEPS; step++) {
    advance(CELLS, 0.25, source, u, rate);
    if (step % 100 == 0) {
      printf("step %d, middle: %.4f\n", step, u[CELLS / 2]);
    }
  }
  return 0;
}
