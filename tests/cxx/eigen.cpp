// Kernels for test_cxx.py. The comment above each says what must become of it.
#include <Eigen/Core>
#include <cstdio>

using Eigen::MatrixXd;
using Eigen::VectorXd;
using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// All sizes are n.
#define ARGUMENTS int n, VectorXd &x, VectorXd &y, MatrixXd &A, MatrixXd &B, ByRows &R

// whole, fuse
double pair_of_products(ARGUMENTS) {
  VectorXd q = A * x;
  VectorXd s = A.transpose() * y;
  x -= q / (1 + s.norm());
  return q.dot(s);
}

// whole, fuse
double number_outlives_vectors(ARGUMENTS) {
  const VectorXd q = A * x;
  VectorXd s = A.transpose() * y;
  const double step = 1 / (1 + q.squaredNorm());
  x += step * s;
  y -= step * q;
  return step;
}

// whole, fuse
double declared_empty(ARGUMENTS) {
  VectorXd q, s;
  q = A * x;
  s.noalias() = A.transpose() * y;
  const double step = q.dot(s);
  x += s;
  y += q;
  return step;
}

// whole
double conjugate_gradients(ARGUMENTS) {
  VectorXd r = y - A * x, p = r;
  double rho = r.squaredNorm();
  for (int k = 0; k < 3 && rho > 1e-9; k++) {
    VectorXd q = A.transpose() * (A * p) + p;
    const double alpha = rho / p.dot(q);
    x += alpha * p;
    r -= alpha * q;
    const double next = r.squaredNorm();
    if (next < 1e-9) break;
    p = r + (next / rho) * p;
    rho = next;
  }
  return rho;
}

// whole, fuse
double rank_two_update(ARGUMENTS) {
  A += x * y.transpose() + 0.5 * y * x.transpose();
  x.noalias() += 2 * A.transpose() * y;
  return 0;
}

// whole
double in_place(ARGUMENTS) {
  x = A * x;
  y += R * y - x;
  y = (y.transpose() * A).transpose();
  return x.transpose() * R * y;
}

// whole
double matrix_products(ARGUMENTS) {
  B.noalias() = A * R.transpose();
  R.noalias() -= A.transpose() * B;
  A = A * (B + A);
  return 0;
}

// whole, fuse
double coefficientwise(ARGUMENTS) {
  x = (x.array() * y.array() + 1.0).abs().sqrt();
  y.array() /= x.array().square() + 2;
  x = -x.cwiseProduct(y).cwiseMax(0.25);
  y *= 3;
  return x.sum() + y.squaredNorm();
}

// whole
double line_by_line(ARGUMENTS) {
  const double slope = 0.25;
  B = (A.colwise() + x).unaryExpr([slope](double p) { return p > 0 ? p : slope * p; });
  B.rowwise() -= y.transpose();
  x = B.rowwise().sum() + R.colwise().squaredNorm().transpose();
  A = y.asDiagonal() * B * x.asDiagonal();
  return 0;
}

// whole
double parts(ARGUMENTS) {
  for (int j = 0; j < n; j++) {
    B.col(j) = x(j) * A.row(j).transpose();
    y[j] = R.row(j).dot(x) + A(j, n - 1 - j);
  }
  return y.head(n / 2).dot(x.tail(n / 2));
}

// whole, time-tile
double sweeps(ARGUMENTS) {
  if (n < 2) return 0;
  const int m = n - 2;
  for (int t = 0; t < 5; t++) {
    B.block(1, 1, m, m) = 0.25 * (A.block(0, 1, m, m) + A.block(2, 1, m, m) + A.block(1, 0, m, m) + A.block(1, 2, m, m));
    A.swap(B);
  }
  return 0;
}

// whole
double power_iteration(ARGUMENTS) {
  double largest = 0;
  for (int k = 0; k < 3; k++) {
    VectorXd next = A * x;
    largest = next.cwiseAbs().sum();
    x = next + VectorXd::Constant(n, 0.5);
    x.normalize();
  }
  return largest;
}

// whole
double maps(ARGUMENTS) {
  Eigen::Map<const VectorXd> first(A.data(), n);
  Eigen::Ref<MatrixXd> top = B.topRows(n / 2);
  Eigen::Ref<VectorXd> half = y.head(n / 2);
  half.noalias() = top * first;
  top.setZero();
  return 0;
}

// whole
double maps_of_pointers(ARGUMENTS) {
  const double *first = A.data();
  double *out = y.data();
  for (int j = 0; j < n; j++) Eigen::Map<VectorXd>(out, n) += Eigen::Map<const VectorXd>(first + j * n, n) / 8;
  Eigen::Map<const ByRows> half(first, n / 2, n);
  Eigen::Map<VectorXd>(R.data(), n / 2).noalias() = half * y;
  return 0;
}

// whole
double resizes(ARGUMENTS) {
  if (n > 9) y.resize(0);
  y = 2 * x;
  return y.dot(x);
}

// whole
double transposed_through_a_copy(ARGUMENTS) {
  A = A.transpose().eval();
  return 0;
}

// refused: no meaning of `Eigen::Matrix::operator=` fits
double fixed_size(ARGUMENTS) {
  Eigen::Matrix2d turn = Eigen::Matrix2d::Ones();
  Eigen::Vector2d p(1, 2);
  for (int i = 0; i < n; i++) p = turn * p / 3;
  for (int i = 0; i < n; i++) x[i] += turn(0, 1) * p[1];
  return 0;
}

// refused: requires `disjoint
double shifted(ARGUMENTS) {
  if (n > 1) x.head(n - 1) = x.tail(n - 1);
  return 0;
}

// refused: requires `disjoint
double broken_promise(ARGUMENTS) {
  if (n < 0) x.noalias() = y + A * x;
  return 0;
}

// runs
double lazy(ARGUMENTS) {
  auto difference = x - y;
  x *= 2;
  return difference.dot(y);
}

static void run(const char *name, double kernel(ARGUMENTS)) {
  for (int n : {0, 1, 2, 5, 40, 7}) {
    VectorXd x(n), y(n);
    MatrixXd A(n, n), B(n, n);
    ByRows R(n, n);
    for (int i = 0; i < n * n; i++) {
      x[i % n] = i * 7 % 11 - 3, y[i % n] = i % 5 + 0.5;
      A.data()[i] = i % 3, B.data()[i] = 2 - i % 7, R.data()[i] = i % 13;
    }
    std::printf("== %s\n", name);
    std::printf("%.17g\n", n == 7 ? kernel(n, x, x, A, B, R) : kernel(n, x, y, A, B, R));
    for (int i = 0; i < n * n; i++)
      std::printf("%.17g %.17g %.17g %.17g %.17g ", x[i % n], y[i % n], A.data()[i], B.data()[i], R.data()[i]);
  }
}
