// Kernels for test_shapes.py. The comment above each says what must become of it.
#include <chrono>
#include <cmath>
#include <complex>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "run.h"

namespace app {

struct Sized {
  int n;
};

class Storage : public Sized {
 public:
  Storage(int size, double *values) : Sized{size}, values_(values) {}
  double &operator[](int i) { return values_[i]; }
  const double &at(int i) const { return values_[i]; }

 protected:
  double *values_;
};

struct Tagged {
  double scale;
};

struct Field : Tagged, Storage {
  Field(int size, double *values) : Tagged{2}, Storage(size, values), n(-1) {}
  void rescale() {
    for (int i = 0; i < Storage::n; i++) values_[i] *= scale;
  }
  int n;  // It hides the size.
};

void add(const Storage &from, Storage &to) {
  for (int i = 0; i < from.n; i++) to[i] += from.at(i);
}

// whole, fuse
double base_classes(ARGUMENTS) {
  Field a(n, x), b(n, y);
  a.rescale();
  add(a, b);
  for (int i = 0; i < a.Storage::n; i++) z[i] = b[i] + a.n;
  return 0;
}

struct Plain {
  int n;
  double *values;
};
struct Scaled : Tagged, Plain {};

// whole
double through_pointers(Scaled *const *pair) {
  for (int i = 0; i < pair[0]->n; i++) pair[1]->values[i] += pair[0]->scale * pair[0]->values[i];
  pair[1]->scale += 1;
  return 0;
}

struct Left : virtual Plain {};

// refused: virtual base
double virtual_base(ARGUMENTS) {
  Left a;
  a.n = n, a.values = x;
  for (int i = 0; i < a.n; i++) y[i] += a.values[i];
  return 0;
}

struct Workspace {
  std::vector<double> &residual;
  const Plain &input;
  double &total;
};

// whole, fuse
double reference_members(ARGUMENTS) {
  std::vector<double> r(n, 1);
  Plain input = {n, x};
  double own = 0;
  Workspace work = {r, input, n == 40 ? x[3] : own};
  for (int i = 0; i < n; i++) work.residual[i] += work.input.values[i];
  for (int i = 0; i < n; i++) work.total += work.residual[i] * x[i];
  return own + (n ? r[0] : 0);
}

class Stepper {
 public:
  Stepper(std::vector<double> &state, const double &rate) : state_(state), rate_(rate) {}
  double relax(const double *target);
  double &state(size_t i) { return state_[i]; }

 private:
  std::vector<double> &state_;
  const double &rate_;
};

// whole, fuse
double Stepper::relax(const double *target) {
  double sum = 0;
  for (size_t i = 0; i < state_.size(); i++) state(i) += rate_ * (target[i] - state(i));
  for (size_t i = 0; i < state_.size(); i++) sum += state_[i];
  return sum;
}

// refused: cannot be reached
double private_reference(ARGUMENTS) {
  std::vector<double> state(n, 1);
  Stepper stepper(state, *x);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) z[j] += stepper.state(j) * y[i];
  return n ? state[0] : 0;
}

template <class T> struct Array {
  typedef T Scalar;
  std::vector<T> coefs;
  T &operator()(int i) { return coefs[i]; }
};

template <class V> void waxpby(typename V::Scalar a, const V &x, const V &y, V &w) {
  typedef typename V::Scalar Scalar;
  using Index = int;
  static_assert(sizeof(Scalar) > 1, "a number");
  const Index n = x.coefs.size();
  for (Index i = 0; i < n; i++) w.coefs[i] = a * x.coefs[i] + y.coefs[i];
}

template <class V> typename V::Scalar total(const V &x) {
  typename V::Scalar sum = 0;
  for (size_t i = 0; i < x.coefs.size(); i++) sum += x.coefs[i];
  return sum;
}

// runs, fuse
template <class V> typename V::Scalar function_template(V &x, V &y) {
  typedef typename V::Scalar Scalar;
  waxpby(Scalar(2), x, y, y);
  const Scalar first = total(y);
  waxpby(Scalar(3), y, x, x);
  return first;
}

template <class T> struct Traits {
  static int factor;
};
template <class T> int Traits<T>::factor = sizeof(T);

// runs, fuse
template <int Shift, class T> T value_parameter(int n, const T *x, T *y) {
  T sum = 0;
  for (int i = Shift; i < n; i++) y[i] += x[i - Shift];
  for (int i = Shift; i < n; i++) {
    sum += y[i];
  }
  for (int i = Shift; i < n; i++) {
    y[i] *= Traits<T>::factor;
  }
  return sum;
}

template <class T> class Grid {
 public:
  explicit Grid(int n) : now_(n, T(1)), next_(n, T(2)) {}
  // runs, fuse
  T class_template(T rate) {
    T sum = 0;
    for (size_t i = 0; i < now_.size(); i++) next_[i] = rate * now_[i] + next_[i];
    for (size_t i = 0; i < now_.size(); i++) sum += next_[i];
    return sum;
  }
  template <class U> T member_template(const U *from);

 private:
  std::vector<T> now_, next_;
};

// runs, fuse
template <class T> template <class U> T Grid<T>::member_template(const U *from) {
  T sum = 0;
  for (size_t i = 0; i < now_.size(); i++) now_[i] += T(from[i]);
  for (size_t i = 0; i < now_.size(); i++) sum += now_[i];
  return sum;
}

template <class T> struct Holder : Array<T> {
  // runs
  T dependent_base() {
    T sum = 0;
    for (size_t i = 0; i < this->coefs.size(); i++) (*this)(i) *= 2;
    for (size_t i = 0; i < this->coefs.size(); i++) sum += this->coefs[i];
    return sum;
  }
};

// runs
template <class T> T returns_early(int n, const T *x) {
  for (int i = 0; i < n; i++)
    if (x[i] > T(0.5)) return x[i];
  return T();
}

// refused: stands before those types
template <class P> double later_type(const P &p, double *y) {
  for (int i = 0; i < p.n; i++) y[i] += p.values[i];
  return 0;
}
struct Later : Plain {};

static void axpy(int n, double a, const double *x, double *y) {
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}

// whole, fuse
double chrono_timers(ARGUMENTS) {
  using Clock = std::chrono::steady_clock;
  auto start = Clock::now();
  axpy(n, 2, x, y);
  auto middle = Clock::now();
  double first = std::chrono::duration<double>(middle - start).count();
  axpy(n, 3, y, z);
  return first >= 0 && middle <= Clock::now();
}

class Timer {
 public:
  void start() { started_ = std::chrono::steady_clock::now(); }
  void stop() { laps += std::chrono::steady_clock::now() >= started_; }
  int laps = 0;

 private:
  std::chrono::steady_clock::time_point started_;
};

// runs, fuse
double timer_objects(ARGUMENTS) {
  Timer first, second;
  for (int k = 0; k < 3; k++) {
    first.start();
    axpy(n, 2, x, y);
    first.stop();
    second.start();
    axpy(n, 3, y, z);
    second.stop();
  }
  return first.laps + 10 * second.laps;
}

// whole, fuse
double streams(ARGUMENTS) {
  for (int k = 0; k < 3; k++) {
    axpy(n, 2, x, y);
    std::cout << k << ' ' << std::setw(12) << std::setprecision(9) << n / 7.0 << " " << (n > 1) << std::endl;
    axpy(n, 3, y, z);
  }
  return 0;
}

template <class T> static double arrays(ARGUMENTS) {
  Array<T> a{std::vector<T>(x, x + n)}, b{std::vector<T>(y, y + n)};
  const T first = function_template(a, b);
  return std::abs(first + total(a));
}

template <class T> static double grids(ARGUMENTS) { return std::abs(Grid<T>(n).class_template(T(3))); }

static double all_arrays(ARGUMENTS) {
  return arrays<double>(n, x, y, z) + arrays<long>(n, x, y, z) + arrays<std::complex<double>>(n, x, y, z);
}

static double all_grids(ARGUMENTS) {
  return grids<double>(n, x, y, z) + grids<int>(n, x, y, z) + grids<std::complex<double>>(n, x, y, z);
}

static double all_shifts(ARGUMENTS) {
  std::vector<int> from(n, 50 + 2 * n), to(n, 1);
  const double first = value_parameter<1>(n, x, y);
  return first + value_parameter<3>(n, y, z) + value_parameter<1>(n % 1000, from.data(), to.data());
}

static double all_members(ARGUMENTS) {
  std::vector<short> small(n, 3);
  return Grid<double>(n).member_template(x) + Grid<double>(n).member_template(small.data());
}

static double all_searches(ARGUMENTS) {
  struct Local {
    explicit Local(double v = 0) : value(v) {}
    bool operator>(const Local &other) const { return value > other.value; }
    double value;
  } local(2);
  const float few[] = {0.25f, 0.75f};
  return returns_early(n, x) + returns_early(2, few) + returns_early(1, &local).value;
}

static double with_holder(ARGUMENTS) {
  Holder<double> holder;
  holder.coefs.assign(x, x + n);
  return holder.dependent_base();
}

static double with_later(ARGUMENTS) {
  Later later;
  later.n = n, later.values = x;
  return later_type(later, y);
}

static double with_pair(ARGUMENTS) {
  Scaled a, b;
  a.scale = b.scale = 3, a.n = b.n = n, a.values = x, b.values = y;
  Scaled *pair[] = {&a, n == 40 ? &a : &b};
  through_pointers(pair);
  return a.scale + 2 * b.scale;
}

static double with_stepper(ARGUMENTS) {
  std::vector<double> state(y, y + n);
  const double rate = 0.25;
  return Stepper(state, n == 40 ? state[5] : rate).relax(x);
}

}  // namespace app

using namespace app;
#define function_template all_arrays
#define class_template all_grids
#define value_parameter all_shifts
#define member_template all_members
#define dependent_base with_holder
#define returns_early all_searches
#define later_type with_later
#define through_pointers with_pair
#define relax with_stepper
