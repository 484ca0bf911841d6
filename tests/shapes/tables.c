// Kernels for test_shapes.py. The comment above each says what must become of it.
#include <math.h>

#include "run.h"

typedef struct vector vector;
struct operations {
  const char *name;
  void (*axpy)(double, const vector *, vector *);
  double (*sum)(const vector *);
  int (*check)(const vector *);
};
struct vector {
  const struct operations *ops;
  void *content;
};
struct dense {
  int n;
  double *values;
};

static void dense_axpy(double a, const vector *x, vector *y) {
  const struct dense *from = (const struct dense *)x->content;
  struct dense *to = (struct dense *)y->content;
  for (int i = 0; i < from->n; i++) to->values[i] += a * from->values[i];
}

static double dense_sum(const vector *x) {
  const struct dense *own = (const struct dense *)x->content;
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < own->n; i++) sum += own->values[i];
  return sum;
}

static void squared_axpy(double a, const vector *x, vector *y) {
  const struct dense *from = (const struct dense *)x->content;
  struct dense *to = (struct dense *)y->content;
  for (int i = 0; i < from->n; i++) to->values[i] += a * from->values[i] * from->values[i];
}

static double squared_sum(const vector *x) {
  const struct dense *own = (const struct dense *)x->content;
  double sum = 0;
  for (int i = 0; i < own->n; i++) sum += own->values[i] * own->values[i];
  return sum;
}

static void noisy_axpy(double a, const vector *x, vector *y) {
  fwrite("7\n", 1, 2, stdout);
  dense_axpy(-a, x, y);
}

static const struct operations noisy_ops = {"noisy", noisy_axpy, dense_sum, NULL};
static const struct operations dense_ops = {.sum = dense_sum, .axpy = &dense_axpy};

static void fill_squared(struct operations *ops) {
  ops->axpy = squared_axpy;
  ops->sum = squared_sum;
  ops->check = NULL;
}

static void axpy(double a, const vector *x, vector *y) { y->ops->axpy(a, x, y); }

// whole, fuse
static double chain(vector *x, vector *y, vector *z) {
  axpy(2, x, y);
  (*z->ops->axpy)(3, y, z);
  return z->ops->sum(z);
}

// whole
static double optional(vector *x, vector *y, vector *z) {
  for (int k = 0; k < 3; k++) {
    axpy(0.5, x, y);
    axpy(0.25, y, z);
    if (!z->ops->check) axpy(0.125, x, z);
  }
  return 0;
}

// runs
static double changes_its_table(vector *x, vector *y, vector *z) {
  axpy(2, x, y);
  y->ops = &noisy_ops;
  axpy(3, z, y);
  return 0;
}

static double square(double v) { return v * v; }
static double halve(double v) { return v / 2; }

static void apply(int n, double f(double), const double *x, double *y) {
  for (int i = 0; i < n; i++) y[i] = f(x[i]);
}

// whole, fuse
double callbacks(ARGUMENTS) {
  apply(n, square, x, y);
  apply(n, halve, y, z);
  return 0;
}

struct layer {
  double (*activation)(double);
};
static void set_activation(struct layer *layer, double (*f)(double)) { layer->activation = f; }

// whole, fuse
static double activate(const struct layer *layer, ARGUMENTS) {
  for (int i = 0; i < n; i++) y[i] = layer->activation(x[i]);
  for (int i = 0; i < n; i++) z[i] += y[i];
  return 0;
}

// refused: through a pointer
double unknown_function(ARGUMENTS) {
  double (*volatile hidden)(double) = square;
  for (int i = 0; i < n; i++) y[i] = hidden(x[i]);
  return 0;
}

// refused: through a pointer
double function_per_element(ARGUMENTS) {
  double (*both[])(double) = {square, halve};
  for (int i = 0; i < n; i++) y[i] = both[i % 2](x[i]);
  return 0;
}

static double (*on_vectors)(vector *, vector *, vector *);

// The first two tables have a fast path each. The others, and mixtures, take the original.
static double with_tables(ARGUMENTS) {
  struct operations squared_ops;
  const struct operations *tables[] = {&dense_ops, &squared_ops, &noisy_ops};
  struct dense contents[] = {{n, x}, {n, y}, {n, z}};
  double total = 0;
  fill_squared(&squared_ops);
  for (int at = 0; at < 4; at++) {
    vector a = {tables[at % 3], contents}, b = {tables[at % 3], contents + 1}, c = {tables[at % 3 + at / 3], contents + 2};
    total += on_vectors(&a, &b, &c) / (1 + n);
    for (int i = 0; i < n; i++) x[i] = sin(x[i]), y[i] = sin(y[i]), z[i] = sin(z[i]);
  }
  return total;
}

static double with_layers(ARGUMENTS) {
  struct layer layer;
  set_activation(&layer, square);
  activate(&layer, n, x, y, z);
  set_activation(&layer, halve);
  activate(&layer, n, x, y, z);
  set_activation(&layer, cos);
  return activate(&layer, n, x, y, z);
}

#define chain (on_vectors = chain, with_tables)
#define optional (on_vectors = optional, with_tables)
#define changes_its_table (on_vectors = changes_its_table, with_tables)
#define activate ((void)activate, with_layers)
