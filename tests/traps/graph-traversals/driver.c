#include "../check.h"

void visits(int n, int marks, const int *ptr, const int *adj, int searches, const int *sources, int *level, long *total);
void parents(int n, const int *ptr, const int *adj, int *level, int *parent);
int relax(int n, const int *ptr, const int *adj, const double *cost, int rounds, double *dist);

static void run(int size) {
  const int n = size > 20000 ? 20000 : size;
  int *ptr = offsets(n, 2, 12), m = ptr[n], *adj = ints(m, n), *outward = ints(m, n + 9), *sources = ints(24, n);
  int *level = ints(n + 9, 5), *parent = ints(n, 5);
  long *total = (long *)allocate(20, sizeof *total);
  double *cost = doubles(m), *dist = doubles(n);
  visits(n, n + 9, ptr, outward, 20, sources, level, total);
  SHOW(level, n + 9);
  SHOW(total, 20);
  parents(n, ptr, adj, level, parent);
  SHOW(parent, n);
  INTEGER(relax(n, ptr, adj, cost, 9, dist));
  SHOW(dist, n);
  for (int e = 0; e < m; e++) cost[e] = fabs(cost[e]);
  for (int rounds = 1; rounds < 100; rounds *= 3) {
    for (int v = 0; v < n; v++) dist[v] = v % 1000 ? INFINITY : 0;
    INTEGER(relax(n, ptr, adj, cost, rounds, dist));
    SHOW(dist, n);
  }
  for (int e = 0; e < m; e++) cost[e] = -0.0;
  for (int v = 0; v < n; v++) dist[v] = v % 50 ? 1 : v % 100 ? 0.0 : -0.0;
  INTEGER(relax(n, ptr, adj, cost, 100, dist));
  for (int v = 0; v < n; v++) level[v] = signbit(dist[v]) != 0;
  SHOW(level, n);
}

int main(void) {
  return check_sizes(run, 1);
}
