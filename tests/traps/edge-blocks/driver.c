#include "../check.h"

void spread(int n, int steps, long edges, const int *from, const int *to, double *x, double *y);
void in_place(int n, int steps, const int *first, const int *to, double *x);
void old_value(int n, int steps, long edges, const int *from, const int *to, const double *x, double *y, double *z);
void next_vertex(int n, int steps, const int *first, const int *to, double *x, double *y);
void rewired(int n, int steps, const int *first, int *to, double *weight, double *x, double *y);
void partial(int n, int steps, const int *first, const int *to, const int *marked, const double *extra,
             const int *count, double *x, double *y);
void clamped(int n, int steps, const char *is_clamped, const int *first, const int *last, const int *to, double *x,
             double *y);
void kept_share(int n, int steps, const int *first, const int *to, double *x, double *y);

enum { STEPS = 12 };

static void run(int n) {
  int *first = offsets(n, 2, 4), edges = first[n], *from = ints(edges, n), *to = ints(edges, n);
  int *count = ints(n, 1), *marked = ints(n, 1);
  double *x = doubles(n), *y = filled(n + 1, 0), *z = doubles(n), *extra = doubles(n / 2);

  /* Huge terms swallow the small ones that come between them. */
  for (int e = 0; e < edges; e++) to[e] -= to[e] % 16 == 1;
  for (int v = 0; v < n; v += 3) x[v] = v % 2 ? 0x1p60 : -0x1p60;
  spread(n, STEPS, edges, from, to, x, y);
  for (int v = 0; v < n; v++) x[v] = fmod(y[v], 64);
  SHOW(x, n);

  /* The last edge leads past the vertices that the loops clear and read. */
  x = doubles(n);
  to[edges - 1] = n;
  spread(n, STEPS, edges, from, to, x, y);
  SHOW(y, n + 1);
  to[edges - 1] = 0;

  in_place(n, STEPS, first, to, x = doubles(n));
  SHOW(x, n);
  old_value(n, STEPS, edges, from, to, x = doubles(n), y, z);
  SHOW(z, n);
  next_vertex(n, STEPS, first, to, x, y);
  SHOW(x, n);
  kept_share(n, STEPS, first, to, x = doubles(n), y);
  SHOW(x, n);
  for (int e = 2; e < edges; e++) count[to[e]]++;
  for (int v = 0; v < n / 2; v++) marked[v] = v % 2;
  partial(n, STEPS, first, to, marked, extra, count, x = doubles(n), y);
  SHOW(x, n);

  char *is_clamped = (char *)allocate(n, 1);
  int *last = ints(n, 1);
  for (int v = 0; v < n; v++) last[v] = (is_clamped[v] = v % 5 == 1) ? edges + 99 : first[v + 1];
  clamped(n, STEPS, is_clamped, first, last, to, x = doubles(n), y);
  SHOW(x, n);
  rewired(n, STEPS, first, to, doubles(edges), x = doubles(n), y);
  SHOW(y, n);
}

int main(void) {
  return check_sizes(run, 1);
}
