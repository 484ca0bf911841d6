// Kernels for test_cxx.py. The comment above each says what must become of it.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

using std::size_t;
using Vector = std::vector<double>;
using Rows = std::vector<Vector>;

// `x` and `y` have n * n elements, and `a`, `b` and `c` have n rows of n.
#define ARGUMENTS int n, Vector &x, Vector &y, Rows &a, Rows &b, Rows &c

// whole, time-tile
double swapped_vectors(ARGUMENTS) {
  for (int t = 0; t < 5; ++t) {
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j)
        y[i * n + j] = 0.25 * (x[(i - 1) * n + j] + x[(i + 1) * n + j] + x[i * n + j - 1] + x[i * n + j + 1]);
    std::swap(x, y);
  }
  return 0;
}

// whole, time-tile
double swapped_rows(ARGUMENTS) {
  const size_t m = a.size();
  for (int t = 0; t < n; t++) {
    for (size_t i = 1; i + 1 < m; i++)
      for (size_t j = 1; j + 1 < m; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
    a.swap(b);
  }
  return 0;
}

// whole, time-tile
double three_levels(ARGUMENTS) {
  Vector z(x.size(), 0.5);
  const double *before = x.data();
  for (int t = 0; t < n; t++) {
    for (size_t i = 1; i + 1 < x.size(); i++) z[i] = 2 * y[i] - x[i] + 0.1 * (y[i - 1] - 2 * y[i] + y[i + 1]);
    std::swap(x, y);
    std::swap(y, z);
  }
  return (before == x.data()) + 2 * (before == y.data()) + (n ? z[n / 2] : 0);
}

// whole, time-tile
double named_lambdas(ARGUMENTS) {
  auto index = [=](int i, int j) { return i * n + j; };
  auto old = [&](int i, int j) -> double & { return x[index(i, j)]; };
  for (int t = 0; t < 4; ++t) {
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j) y[index(i, j)] = old(i, j) + 0.1 * (old(i - 1, j) + old(i, j + 1));
    x.swap(y);
  }
  return 0;
}

// whole
double copied_back(ARGUMENTS) {
  Vector next = x;
  for (int t = 0; t < 3; ++t) {
    for (size_t i = 1; i + 1 < x.size(); ++i) next[i] = (x[i - 1] + x[i + 1]) / 2;
    x = next;
  }
  return 0;
}

// whole
double until_converged(ARGUMENTS) {
  double change = 1e9;
  for (int t = 0; t < 20 && change > 2; ++t) {
    change = 0;
    for (int i = 1; i < n - 1; ++i) {
      y[i] = (x[i - 1] + x[i + 1]) / 2;
      change = std::max(change, std::abs(y[i] - x[i]));
    }
    std::swap(x, y);
  }
  return change;
}

// runs
double sum_after_swaps(ARGUMENTS) {
  for (int t = 0; t < n; ++t) {
    for (int i = 1; i < n - 1; ++i) y[i] = (x[i - 1] + x[i + 1]) / 2;
    std::swap(x, y);
  }
  return std::accumulate(x.begin(), x.end(), 0.0);
}

namespace grids {
class Grid {
 public:
  Grid(int rows, int cols, const Vector &values) : rows_(rows), cols_(cols), spacing_(0.5), data_(values) {}
  double &operator()(int i, int j) { return data_[i * cols_ + j]; }
  double operator()(int i, int j) const { return data_[i * cols_ + j]; }
  int rows() const { return rows_; }
  int cols() const { return cols_; }
  double spacing() const { return spacing_; }
  const Vector &values() const { return data_; }

 private:
  int rows_, cols_;
  double spacing_;
  Vector data_;
};

static void relax(const Grid &u, Grid &v) {
  for (int i = 1; i < u.rows() - 1; ++i)
    for (int j = 1; j < u.cols() - 1; ++j) v(i, j) = u.spacing() * (u(i - 1, j) + u(i, j + 1)) - 0.1 * u(i + 1, j);
}
}  // namespace grids

// whole, time-tile
double grid_class(ARGUMENTS) {
  grids::Grid u(n, n, x), v(n, n, y);
  for (int t = 0; t < 5; ++t) {
    relax(u, v);
    std::swap(u, v);
  }
  return n ? u(n / 2, n / 2) + 2 * v(n / 2, n / 3) : 0;
}

template <class T> struct Field {
  T &at(size_t i, size_t j) { return cells[i * width + j]; }
  size_t width;
  T *cells;
};

class Solver {
 public:
  Solver(int n, Vector &x, Vector &y) : n_(n), now_{size_t(n), x.data()}, next_{size_t(n), y.data()} {}
  void advance(int steps) {
    while (steps-- > 0) {
      for (int i = 1; i < n_ - 1; i++)
        for (int j = 1; j < n_ - 1; j++) next_.at(i, j) = mean(i, j);
      std::swap(now_, next_);
    }
  }
  double middle() { return n_ ? now_.at(n_ / 2, n_ / 2) : 0; }

 private:
  double mean(int i, int j) { return (now_.at(i - 1, j) + now_.at(i + 1, j) + now_.at(i, j - 1)) / 3; }
  int n_;
  Field<double> now_, next_;
};

// whole, time-tile
double methods(ARGUMENTS) {
  Solver solver(n, x, y);
  solver.advance(3);
  return solver.middle();
}

// whole, tile
double product_of_rows(ARGUMENTS) {
  for (size_t i = 0; i < a.size(); ++i)
    for (size_t j = 0; j < b[0].size(); ++j) {
      double sum{0};
      for (size_t k = 0; k < b.size(); ++k) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  return 0;
}

// whole, tile
double flat_product(ARGUMENTS) {
  std::fill(y.begin(), y.end(), 0.0);
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j) y.at(i * n + j) += x.at(i * n + k) * x[k * n + j];
  return 0;
}

// whole
double rows_by_iterators(ARGUMENTS) {
  for (int i = 0; i < n; ++i) y[i] = std::inner_product(x.begin() + i * n, x.begin() + (i + 1) * n, a[0].begin(), 0.0);
  return 0;
}

// whole
double rows_by_ranges(ARGUMENTS) {
  double sum = 0;
  for (auto &row : a)
    for (double &entry : row) sum += entry *= 2;
  for (size_t i = 0; i < b.size(); i++) y[i] = std::inner_product(b[i].begin(), b[i].end(), x.begin(), 0.0);
  return sum;
}

// whole, contract
double chain(ARGUMENTS) {
  const double scale = 0.5 * n;
  Vector t(x.size());
  std::transform(x.begin(), x.end(), y.begin(), t.begin(), [scale](double p, double q) { return scale * p + q; });
  std::for_each(t.begin(), t.end(), [](double &p) { p = std::min(p, 3.0); });
  std::copy(std::begin(t), std::end(t), y.begin());
  return std::sqrt(std::inner_product(y.cbegin(), y.cend(), y.cbegin(), 0.0));
}

static Vector plus(const Vector &p, const Vector &q) {
  Vector sum(p.size());
  for (size_t i = 0; i < p.size(); i++) sum[i] = p[i] + q[i];
  return sum;
}

static Vector operator*(double factor, Vector p) {
  for (auto &entry : p) entry *= factor;
  return p;
}

// whole, contract
double helpers_return_vectors(ARGUMENTS) {
  y = plus(x, 2.0 * y);
  return 0;
}

// whole
double iterators(ARGUMENTS) {
  auto out = y.begin();
  for (Vector::const_iterator it = x.begin(); it != x.end(); ++it, out++) *out += it[0];
  double sum = 0;
  for (auto it = std::next(y.begin(), n); it < y.end(); it += 2) sum += *it * (it - y.begin());
  return sum;
}

struct Shift {
  double by;
  double operator()(double p) const { return p + by; }
};
static double cube(double p) { return p * p * p; }

// whole
double function_objects(ARGUMENTS) {
  double seen = 0;
  std::transform(x.begin(), x.end(), x.begin(), Shift{1.5});
  std::transform(x.begin(), x.end(), y.begin(), y.begin(), std::multiplies<double>());
  std::transform(y.begin(), y.end(), y.begin(), cube);
  std::transform(y.begin(), y.end(), y.begin(), [](auto p) { return std::pow(p, 2) / 1000; });
  std::for_each(y.begin(), y.end(), [&](double p) { seen += p; });
  return seen + std::accumulate(x.begin(), x.end(), 0.0, std::plus<>());
}

// whole
double sum_is_cut_to_its_type(ARGUMENTS) {
  std::iota(x.begin(), x.end(), -2.25);
  return std::accumulate(x.begin(), x.end(), 0) + std::count_if(x.begin(), x.end(), [n](double p) { return p > n; });
}

// whole
double lambda_changes_an_argument(ARGUMENTS) {
  double start = 1;
  return std::accumulate(x.begin(), x.end(), start, [&](double sum, double p) { return sum + p * ++start; });
}

// whole
double floats(ARGUMENTS) {
  std::vector<float> f(x.begin(), x.end());
  for (size_t i = 0; i < f.size(); i++) y[i] = std::sqrt(std::abs(f[i])) + std::exp(f[i] / 9) + std::sqrt(i);
  return 0;
}

template <class F> static void each_cell(int n, F visit) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) visit(i, j);
}

// whole
double lambda_in_a_template(ARGUMENTS) {
  each_cell(n, [&](int i, int j) { y[j * n + i] += x[i * n + j]; });
  return 0;
}

// whole
double fixed_arrays(ARGUMENTS) {
  std::array<double, 3> weights = {0.25, 0.5, 0.25};
  std::vector<std::array<double, 3>> points(n, weights);
  for (int i = 0; i < n; i++)
    for (size_t k = 0; k < weights.size(); k++) points[i][k] += weights[k] * x[i];
  return n ? points[n / 2][1] : 0;
}

// whole
double integers(ARGUMENTS) {
  std::vector<std::vector<int>> counts(n, std::vector<int>(n, 1));
  std::vector<int> totals(n + 1);
  std::vector<int> *kept = &totals;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) (*kept)[j] += counts[i][j] += i;
  return totals[n / 2];
}

// whole
double reference_into_a_vector(ARGUMENTS) {
  double two = 2;
  const double &divisor = n > 9 ? y[3] = 4 : two;
  for (double &entry : y) entry /= divisor;
  return 0;
}

// whole
double throws_where_written(ARGUMENTS) {
  try {
    for (int i = 0; i < 9; i++) y.at(i) += 1;
  } catch (const std::out_of_range &) {
    return 1;
  }
  return 0;
}

// whole, time-tile
double rows_copied_back(ARGUMENTS) {
  for (int t = 0; t < 3; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1]) / 3;
    a = b;
  }
  return 0;
}

// whole
double arrays_of_arrays(ARGUMENTS) {
  std::array<std::array<double, 6>, 6> u = {}, v = {};
  const int last = n % 6;
  for (int t = 0; t < n; t++) {
    for (int j = 0; j < 6; j++) u[last][j] += j;
    for (int i = 1; i < 5; i++)
      for (int j = 1; j < 5; j++) v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1]) / 3;
    u = v;
  }
  return u[2][3] + u[4][4];
}

// whole
double chosen_by_parity(ARGUMENTS) {
  for (int t = 0; t < 5; t++) {
    const Vector &from = t % 2 ? y : x;
    Vector &to = t % 2 ? x : y;
    for (int i = 1; i < n - 1; i++) to[i] = from[i - 1] - from[i + 1];
  }
  return 0;
}

// whole
double softmax(ARGUMENTS) {
  for (int i = 0; i < n; i++) {
    auto first = x.begin() + i * n, last = first + n;
    y[i] = std::min_element(first, last) - first + std::numeric_limits<float>::epsilon();
    const double largest = *std::max_element(first, last);
    std::transform(first, last, first, [largest](double p) { return std::exp(p - largest); });
  }
  return 0;
}

template <class T> class Matrix {
 public:
  explicit Matrix(size_t n) : n_(n), cells_(n * n, 1) {}
  T &operator()(size_t i, size_t j) {
    assert(j < n_ + 1);
    if (i >= n_) throw std::out_of_range("row");
    return cells_[i * n_ + j];
  }
  void swap(Matrix &other) {
    cells_.swap(other.cells_);
    std::swap(n_, other.n_);
  }
  T total() const {
    T sum = T();
    for (T cell : cells_) sum += cell;
    return sum;
  }

 private:
  size_t n_;
  std::vector<T> cells_;
};

// whole
double checked_subscripts(ARGUMENTS) {
  Matrix<int> u(n), v(n);
  try {
    for (int t = 0; t < 3; t++) {
      for (int i = 0; i < n + (n == 5); i++)
        for (int j = 0; j < n - 1; j++) v(i, j) = u(i, j) + u(i, j + 1) + i;
      u.swap(v);
    }
  } catch (const std::out_of_range &) {
    return -v(4, 1);
  }
  return n ? u(n - 1, 0) - 2 * v(n - 1, 0) : 0;
}

// whole
double sum_of_integers(ARGUMENTS) {
  const Matrix<int> ones(n);
  return ones.total();
}

struct State {
  int length;
  Vector now, next;
  std::unique_ptr<double[]> source;
};

static void evolve(State *state) {
  const int length = state->length;
  for (int t = 0; t < 3; t++) {
    for (int i = 1; i < length; i++) state->next[i] = state->now[i - 1] + state->source[i];
    std::swap(state->now, state->next);
  }
}

// runs
double behind_a_pointer(ARGUMENTS) {
  State state{n, x, y, std::unique_ptr<double[]>(new double[n]())};
  void (*unknown)(State *) = evolve;
  unknown(&state);
  return n ? state.now[n / 2] + 2 * state.next[n - 1] : 0;
}

// whole
double ends_from_outside(ARGUMENTS) {
  const auto first = x.begin() + n, last = x.end();
  std::fflush(nullptr);
  std::transform(first, last, y.begin(), std::negate<double>());
  return std::accumulate(first, last, 0.0) / (last - first + 1);
}

// whole
double ghost_rows(ARGUMENTS) {
  for (int i = 1; i < n; i++) std::copy(x.begin() + i * n, x.begin() + (i + 1) * n, x.begin() + (i - 1) * n);
  return 0;
}

// refused: `std::copy` requires
double copy_into_its_own_range(ARGUMENTS) {
  if (n > 3) std::copy_n(y.data(), 1, x.data()), std::copy(x.begin(), x.begin() + 9, x.begin() + 1);
  return 0;
}

// whole
double vector_in_each_iteration(ARGUMENTS) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    Vector sums(n, 1.0);
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) sums[k] += a[i][j] * x[j * n + k];
    for (int k = 0; k < n; k++) c[i][k] = sums[k] * sums[n - 1 - k];
  }
  return 0;
}

// refused: later code may reach its array
double keeps_the_last_vector(ARGUMENTS) {
  Vector last(x);
  for (int t = 0; t < 3; t++) {
    Vector now(x.size());
    for (int i = 1; i < n; i++) now[i] = last[i - 1] + 1;
    last.swap(now);
  }
  y = last;
  return 0;
}

// runs
double filled_after_its_declaration(ARGUMENTS) {
  Vector early, late;
  early = x;
  for (auto &p : early) p *= 2;
  std::fflush(nullptr);
  late = y;
  for (size_t i = 0; i < late.size(); i++) y[i] = late[late.size() - 1 - i] + early[i];
  return late.size();
}

// refused: keeps a copy of `weight`
double stale_copy(ARGUMENTS) {
  double weight = 1;
  auto scaled = [weight](double p) { return weight * p; };
  weight = 3;
  for (auto &p : x) p = scaled(p) + weight;
  return 0;
}

// refused: keeps a copy of `x`
double copied_vector(ARGUMENTS) {
  auto old = [=](int i) { return x[i]; };
  for (int i = 1; i < n; i++) x[i] += old(i - 1);
  return 0;
}

// refused: `mutable`
double counting_lambda(ARGUMENTS) {
  auto next = [n]() mutable { return ++n; };
  for (auto &p : x) p = next();
  return n;
}

// refused: may hide the one
double hidden_capture(ARGUMENTS) {
  auto size = [&] { return n; };
  {
    int n = 1;
    for (auto &p : x) p += size() + n;
  }
  return 0;
}

struct Counted {
  Vector values;
  int *moves;
  Counted(const Vector &v, int *m) : values(v), moves(m) {}
  Counted(Counted &&other) : values(std::move(other.values)), moves(other.moves) { ++*moves; }
  Counted &operator=(Counted &&) = default;
};

// refused: its own ways to copy or move
double own_moves(ARGUMENTS) {
  int moves = 0;
  Counted u(x, &moves), v(y, &moves);
  for (int t = 0; t < 3; t++) std::swap(u, v);
  return moves;
}

// refused: through a pointer or a subscript
double swaps_two_rows(ARGUMENTS) {
  for (int i = 1; i < n; i++) std::swap(a[i - 1], a[i]);
  return 0;
}

// refused: which has no annotation
double bits(ARGUMENTS) {
  std::vector<bool> flags(n);
  for (int i = 0; i < n; i++) flags[i] = x[i] > 0;
  return n && flags[0];
}

// refused: it resizes a container
double grows(ARGUMENTS) {
  Vector z;
  for (int i = 0; i < n; i++) z.push_back(x[i]);
  return z.size();
}

// runs
double pointer_outlives_the_loops(ARGUMENTS) {
  for (auto &p : x) p += 1;
  Vector t(x.size() + 1);
  const double *first = t.data();
  for (size_t i = 0; i < x.size(); i++) t[i] = x[i];
  std::fflush(nullptr);
  return *first;
}

// runs
double maximum_is_a_reference(ARGUMENTS) {
  double low = 0, high = 1;
  const double &larger = std::max(low, high);
  for (auto p : x) high += p * p;
  return larger;
}

// runs
double ragged(ARGUMENTS) {
  if (n > 9) a[2].pop_back();
  for (auto &row : a)
    for (auto &p : row) p += 1;
  return n > 9 ? a[2].data()[n - 2] : 0;
}

static void run(const char *name, double kernel(ARGUMENTS)) {
  for (int n : {0, 1, 2, 5, 40, 7}) {
    Vector x(n * n), y(n * n);
    Rows a(n, Vector(n)), b = a, c = a;
    for (int i = 0; i < n * n; i++) {
      x[i] = i * 7 % 11 - 3, y[i] = i % 5 + 0.5;
      a[i / n][i % n] = i % 3, b[i / n][i % n] = 2 - i % 7;
    }
    std::printf("== %s\n", name);
    std::printf("%.17g\n", n == 7 ? kernel(n, x, x, a, a, a) : kernel(n, x, y, a, b, c));
    for (const Rows &rows : {Rows{x, y}, a, b, c})
      for (const Vector &row : rows)
        for (double p : row) std::printf("%.17g ", p);
  }
}
