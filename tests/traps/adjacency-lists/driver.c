#include "../check.h"
#include "edge.h"

static void run(int n) {
  struct edge *edges = allocate(2 * n, sizeof *edges), **heads = allocate(n, sizeof *heads);
  struct edge **one = allocate(1, sizeof *one), **rings = allocate(n, sizeof *rings), mark = {-1, 0, &mark};
  double *x = doubles(n), *y = doubles(n);
  for (int k = 0; k < 2 * n; k++) {
    const int v = below(n);
    edges[k] = (struct edge){below(n), x[below(n)], heads[v]};
    heads[v] = &edges[k];
  }
  smooth(n, heads, 8, x, y);
  SHOW(y, n);
  /* The caller relinks the lists where they are, so that some share a tail. */
  for (int v = 1; v < n; v += 3) heads[v] = heads[v - 1];
  smooth(n, heads, 8, x, y);
  SHOW(y, n);
  smooth(n, NULL, 0, x, y);
  for (int v = 0; v < n && v < 9; v++)
    if (heads[n - 1 - v]) {
      tallied(n, heads, 8, x, &heads[n - 1 - v]->weight);
      NUMBER(heads[n - 1 - v]->weight);
    }
  INTEGER(last_visited(n, heads, 8, x, y));
  decayed(n, heads, 8, x, y);
  pruned(n, heads, 8, x, y);
  SHOW(y, n);
  for (int v = 0; v < n; v++) rings[v] = &mark;
  until_marked(n, rings, 8, x, y);
  first_rows(n, one, 8, x, y);
  SHOW(y, n);
}

int main(void) {
  return check_sizes(run, 1);
}
