// Kernels for test_shapes.py. The comment above each says what must become of it.
#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <sys/time.h>
#include <time.h>

#include "run.h"

// Each read gives another value, so the results show their order and their number.
static long reads;
double fake_clock(void) { return reads++, (double)(reads * reads % 1009); }

void trace(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vprintf(format, values);
  va_end(values);
}

static void axpy(int n, double a, const double *x, double *y) {
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

static double dot(int n, const double *x, const double *y) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

#define TICK() t0 = fake_clock()
#define TOCK(t) t += fake_clock() - t0

// whole, fuse
double tick_tock(ARGUMENTS) {
  double t0, first = 0, second = 0;
  TICK(); axpy(n, 2, x, y); TOCK(first);
  TICK(); axpy(n, 3, y, z); TOCK(second);
  return first + 1000 * second;
}

// whole, fuse
double solver(ARGUMENTS) {
  double t0, times[2] = {0, 0}, norm = 1;
  for (int k = 1; k < 6 && norm > 1e-3; k++) {
    TICK(); axpy(n, 0.5 / (k + norm), x, y); TOCK(times[0]);
    TICK(); norm = sqrt(dot(n, y, y)); TOCK(times[1]);
    if (k % 2 == 0) printf("%d %.9g\n", k, norm);
  }
  return times[0] + 1000 * times[1] + norm;
}

static double started[4], elapsed[4];
static void timer_start(int which) { started[which] = fake_clock(); }
static void timer_stop(int which) { elapsed[which] += fake_clock() - started[which]; }
static double timer_read(int which) { return elapsed[which]; }

// whole, fuse
double numbered_timers(ARGUMENTS) {
  timer_start(0);
  axpy(n, 2, x, y);
  timer_stop(0);
  timer_start(1);
  axpy(n, 3, y, z);
  timer_stop(1);
  return timer_read(0) + 1000 * timer_read(1);
}

// runs
double timer_feeds_the_work(ARGUMENTS) {
  timer_start(2);
  axpy(n, 2, x, y);
  timer_stop(2);
  axpy(n, timer_read(2), y, z);
  return 0;
}

// whole
double clock_feeds_the_work(ARGUMENTS) {
  axpy(n, 2, x, y);
  double now = fake_clock();
  axpy(n, now, y, z);
  return now;
}

static double seconds(void) {
  struct timeval now;
  gettimeofday(&now, NULL);
  return now.tv_sec + 1e-6 * now.tv_usec;
}

// whole, fuse
double wrapped_clock(ARGUMENTS) {
  double start = seconds();
  axpy(n, 2, x, y);
  double middle = seconds();
  axpy(n, 3, y, z);
  return start <= middle && middle <= seconds();
}

// whole, fuse
double clock_in_a_struct(ARGUMENTS) {
  struct timespec start, middle = {0, 0};
  clock_gettime(CLOCK_MONOTONIC, &start);
  axpy(n, 2, x, y);
  clock_gettime(CLOCK_MONOTONIC, &middle);
  axpy(n, 3, y, z);
  return middle.tv_sec + 1e-9 * middle.tv_nsec >= start.tv_sec + 1e-9 * start.tv_nsec;
}

// whole
double leaves_between_clocks(ARGUMENTS) {
  struct timespec start, first = {0, 0}, second = {0, 0};
  clock_gettime(CLOCK_MONOTONIC, &start);
  axpy(n, 2, x, y);
  clock_gettime(CLOCK_MONOTONIC, &first);
  if (dot(n, y, y) > 100) goto done;
  clock_gettime(CLOCK_MONOTONIC, &second);
  axpy(n, 3, y, z);
done:
  return (first.tv_sec + first.tv_nsec > 0) + 2 * (second.tv_sec + second.tv_nsec > 0);
}

static double *watched;
static double peeking_clock(void) { return fake_clock() + (watched ? watched[0] : 0); }

// runs
double clock_reads_the_data(ARGUMENTS) {
  double seen;
  watched = n ? y : NULL;
  axpy(n, 2, x, y);
  seen = peeking_clock();
  axpy(n, 3, x, y);
  return seen;
}

static double factor = 1;
static void noisy_step(void) { factor = fake_clock(); }

// runs
double clock_writes_a_global(ARGUMENTS) {
  const double *at = &factor;
  for (int i = 0; i < n; i++) y[i] += *at * x[i];
  noisy_step();
  for (int i = 0; i < n; i++) z[i] += *at * y[i];
  return 0;
}

// whole, fuse
double logged(ARGUMENTS) {
  axpy(n, 2, x, y);
  printf("%d\t%ld %c %s\n", n, 3L * n, '5', n > 5 ? "1" : "2");
  fflush(stdout);
  trace("%u\n", (unsigned)n);
  axpy(n, 3, y, z);
  return 0;
}

// whole
double prints_an_element(ARGUMENTS) {
  axpy(n, 2, x, y);
  if (n > 0) fprintf(stdout, "%.9g\n", y[n / 2]);
  axpy(n, 3, x, y);
  return 0;
}

// refused: printf
double prints_in_a_nest(ARGUMENTS) {
  for (int i = 0; i < n && i < 9; i++) {
    y[i] += x[i];
    printf("%.9g\n", y[i]);
  }
  return 0;
}

// runs
double clocks_in_one_expression(ARGUMENTS) {
  axpy(n, 2, x, y);
  double gap = fabs(fake_clock() - fake_clock());
  axpy(n, 3, y, z);
  return gap;
}

static void dump(const char *name, int n, const double *values) {
  fwrite(name, 1, 2, stdout);
  for (int i = 0; i < n; i++) printf("%.9g\n", values[i]);
}

// whole, fuse
double dumps_on_request(ARGUMENTS) {
  int verbose = n == 40;
  axpy(n, 2, x, y);
  if (verbose) dump("1 values", n, y);
  axpy(n, 3, y, z);
  return 0;
}

static int checked_axpy(int n, double a, const double *x, double *y) {
  assert(x && y);
  if (n < 2) {
    fprintf(stdout, "%d\n", __LINE__ > 0);
    perror(__FILE__);
    return -1;
  }
  for (int i = 0; i < n; i++) y[i] += a * x[i];
  return 0;
}

#define CHECK(call) \
  do {              \
    int status = call; \
    if (status) return status; \
  } while (0)

// whole, fuse
double status_checks(ARGUMENTS) {
  CHECK(checked_axpy(n, 2, x, y));
  CHECK(checked_axpy(n, 3, y, z));
  return 0;
}

// whole, fuse
double goes_to_cleanup(ARGUMENTS) {
  int error = checked_axpy(n, 2, x, y);
  if (error != 0) goto cleanup;
  assert(n >= 0);
  error = checked_axpy(n, 3, y, z);
cleanup:
  return error;
}

// whole, fuse
double would_exit(ARGUMENTS) {
  for (int k = 0; k < 3; k++) {
    axpy(n, 0.25, x, y);
    if (dot(n, y, y) > 1e30) {
      fprintf(stderr, "diverged in step %d\n", k);
      exit(3);
    }
  }
  return 0;
}

// runs, fuse
double asserts_a_result(ARGUMENTS) {
  axpy(n, 2, x, y);
  double norm = dot(n, y, y);
  assert(norm >= 0);
  axpy(n, 1 / (1 + norm), y, z);
  return norm;
}

#ifdef PROFILE
#define ZONE(name) double zone_##name = fake_clock()
#define END_ZONE(name) printf("%g\n", fake_clock() - zone_##name)
#define SHOW(value) printf("%.9g\n", value);
#define EACH _Pragma("omp parallel for collapse(2)")
#else
#define ZONE(name)
#define END_ZONE(name)
#define SHOW(value)
#define EACH
#endif

// whole, fuse
double empty_macros(ARGUMENTS) {
  axpy(n, 2, x, y);
  ZONE(second);
  double norm = dot(n, y, y);
  SHOW(norm)
  SHOW(n ? y[0] : 0)
  axpy(n, 3, y, z);
  END_ZONE(second);
  return norm;
}

static void traced_axpy(int n, double a, const double *x, double *y) {
  ZONE(all);
  SHOW(a)
  for (int i = 0; i < n; i++) y[i] += a * x[i];
  END_ZONE(all);
  SHOW(a)
}

// whole, fuse
double empty_macros_in_a_helper(ARGUMENTS) {
  traced_axpy(n, 2, x, y);
  traced_axpy(n, 3, y, z);
  return 0;
}

// whole
double empty_macro_for_a_pragma(ARGUMENTS) {
  EACH
  for (int i = 0; i < n / 4; i++)
    for (int j = 0; j < 4; j++) y[4 * i + j] += x[i];
  axpy(n, 3, y, z);
  return 0;
}

// whole, fuse
double variants(ARGUMENTS) {
  axpy(n, 2, x, y);
#ifdef PROFILE
  axpy(n, 5, z, y);
#endif
  double norm = dot(n, y, y);
#if !defined(PROFILE)
  axpy(n, 3, y, z);
#else
  axpy(n, 4, y, z);
#endif
  axpy(n, 1, z, x);
  return norm;
}

// whole, fuse
double variants_at_the_ends(ARGUMENTS) {
#ifdef PROFILE
  axpy(n, 5, z, y);
#else
  axpy(n, 2, x, y);
#endif
  axpy(n, 3, y, z);
#ifndef PROFILE
  axpy(n, 4, z, x);
#endif
  return 0;
}
