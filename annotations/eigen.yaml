# Eigen. An expression is a small struct that gives its coefficients one by one; a statement is a loop over them.
# The fast path never resizes: where sizes differ, or operands overlap other than exactly, Eigen runs the statement.
format: 1
library: eigen
language: c++
include_prefixes: [Eigen/, eigen3/]
summation: open
prelude: |
  extern "C" { double fabs(double), sqrt(double); float fabsf(float), sqrtf(float); }
  inline double magnitude(double x) { return fabs(x); }
  inline float magnitude(float x) { return fabsf(x); }
  inline double root(double x) { return sqrt(x); }
  inline float root(float x) { return sqrtf(x); }

  // How what a statement reads may lie to what it writes.
  enum { ELEMENTWISE, NO_ALIAS, APART };

  struct Set { template <class T> static T of(T old, T x) { return x; } };
  struct Plus { template <class T> static T of(T a, T b) { return a + b; } };
  struct Minus { template <class T> static T of(T a, T b) { return a - b; } };
  struct Times { template <class T> static T of(T a, T b) { return a * b; } };
  struct Over { template <class T> static T of(T a, T b) { return a / b; } };
  struct Least { template <class T> static T of(T a, T b) { return b < a ? b : a; } };
  struct Greatest { template <class T> static T of(T a, T b) { return a < b ? b : a; } };
  struct Negative { template <class T> static T of(T a) { return -a; } };
  struct Magnitude { template <class T> static T of(T a) { return magnitude(a); } };
  struct Square { template <class T> static T of(T a) { return a * a; } };
  struct Cube { template <class T> static T of(T a) { return a * (a * a); } };
  struct Root { static double of(double a) { return sqrt(a); } };  // Eigen's own for `float` is an estimate.
  struct Inverse { template <class T> static T of(T a) { return 1 / a; } };
  template <class A, class B> struct same { enum { value = 0 }; };
  template <class A> struct same<A, A> { enum { value = 1 }; };
  template <class T> struct number { using type = T; static_assert(T(1) + T(1) == 2 && sizeof(T) >= 4); };

  // Each expression says whether its type makes it a row or a column, and whether it is stored by rows.
  template <class T, int Row, int Column, int ByRows> struct View {
    using Scalar = typename number<T>::type;
    enum { is_row = Row, is_column = Column, by_rows = Row || (ByRows && !Column) };
    T *data;
    long offset, rows, cols, down, across;
    T &at(long i, long j) const { return data[offset + i * down + j * across]; }
    View operand() const { return *this; }
    View view() const { return *this; }
    View<T, Column, Row, !ByRows> transposed() const { return {data, offset, cols, rows, across, down}; }
    template <int R, int C> View<T, R || Row, C || Column, by_rows> part(long i, long j, long m, long n) const {
      ANNOPT_REQUIRES(i >= 0 && j >= 0 && m >= 0 && n >= 0 && i + m <= rows && j + n <= cols);
      ANNOPT_REQUIRES((!Row || m == 1) && (!Column || n == 1));
      return {data, offset + i * down + j * across, m, n, R || Row ? 0 : down, C || Column ? 0 : across};
    }
    template <int Rule, class D> void check(const D &to) const {
      if (Rule != APART && offset == to.offset && down == to.down && across == to.across) {
        ANNOPT_REQUIRES(same_or_disjoint(data, to.data));
      } else {
        ANNOPT_REQUIRES(disjoint(data, to.data));
      }
    }
  };
  template <class V> V laid_out(typename V::Scalar *data, long rows, long cols, long pitch) {
    if constexpr (V::is_column) return {data, 0, V::is_row ? 1 : rows, 1, !V::is_row, 0};
    else if constexpr (V::is_row) return {data, 0, 1, cols, 0, 1};
    else if constexpr (V::by_rows) return {data, 0, rows, cols, pitch, 1};
    else return {data, 0, rows, cols, 1, pitch};
  }
  template <class E, int ByRows = E::by_rows> using Plain = View<typename E::Scalar, E::is_row, E::is_column, ByRows>;
  template <class V> V allocated(long rows, long cols) {
    ANNOPT_REQUIRES(rows >= 0 && cols >= 0);
    return laid_out<V>(annopt_allocate<typename V::Scalar>(rows * cols), rows, cols, V::by_rows ? cols : rows);
  }

  template <class T, int Row, int Column> struct Constant {
    using Scalar = T;
    enum { is_row = Row, is_column = Column, by_rows = 0 };
    T value;
    long rows, cols;
    T at(long i, long j) const { return value; }
    Constant operand() const { return *this; }
    Constant<T, Column, Row> transposed() const { return {value, cols, rows}; }
    template <int Rule, class D> void check(const D &to) const {}
  };
  template <class E> Constant<typename E::Scalar, E::is_row, E::is_column> like(const E &e, typename E::Scalar x) {
    return {x, e.rows, e.cols};
  }

  template <class Op, class E> struct Unary {
    using Scalar = typename E::Scalar;
    static_assert(same<decltype(Op::of(Scalar())), Scalar>::value);
    enum { is_row = E::is_row, is_column = E::is_column, by_rows = E::by_rows };
    E inner;
    long rows, cols;
    Scalar at(long i, long j) const { return Op::of(inner.at(i, j)); }
    Unary operand() const { return *this; }
    auto transposed() const { return Unary<Op, decltype(inner.transposed())>{inner.transposed(), cols, rows}; }
    template <int Rule, class D> void check(const D &to) const { inner.template check<Rule>(to); }
  };
  template <class Op, class E> Unary<Op, E> unary(const E &e) { return {e, e.rows, e.cols}; }

  template <class Op, class L, class R> struct Binary {
    using Scalar = typename L::Scalar;
    enum { is_row = L::is_row || R::is_row, is_column = L::is_column || R::is_column, by_rows = L::by_rows || R::by_rows };
    L left;
    R right;
    long rows, cols;
    Scalar at(long i, long j) const { return Op::of(left.at(i, j), right.at(i, j)); }
    Binary operand() const { return *this; }
    auto transposed() const {
      using Turned = Binary<Op, decltype(left.transposed()), decltype(right.transposed())>;
      return Turned{left.transposed(), right.transposed(), cols, rows};
    }
    template <int Rule, class D> void check(const D &to) const {
      left.template check<Rule>(to);
      right.template check<Rule>(to);
    }
  };
  template <class Op, class L, class R> Binary<Op, L, R> binary(const L &left, const R &right) {
    ANNOPT_REQUIRES(left.rows == right.rows && left.cols == right.cols);
    return {left, right, left.rows, left.cols};
  }
  template <class Op, class E> auto with_number(const E &e, typename E::Scalar x) { return binary<Op>(e, like(e, x)); }
  template <class Op, class E> auto number_with(typename E::Scalar x, const E &e) { return binary<Op>(like(e, x), e); }

  // A vector, seen as one of the other's kind.
  template <class To, class E> struct turns {
    enum { value = To::is_row != To::is_column && E::is_row == To::is_column && E::is_column == To::is_row };
  };
  template <class To, class E> auto turned(const E &e) {
    if constexpr (turns<To, E>::value) return e.transposed(); else return e;
  }

  template <class Op, class D, class E> void write(const D &to, const E &from) {
    if constexpr (D::is_column) {
      for (long i = 0; i < to.rows; i++) to.at(i, 0) = Op::of(to.at(i, 0), from.at(i, 0));
    } else if constexpr (D::is_row) {
      for (long j = 0; j < to.cols; j++) to.at(0, j) = Op::of(to.at(0, j), from.at(0, j));
    } else if constexpr (D::by_rows) {
      for (long i = 0; i < to.rows; i++)
        for (long j = 0; j < to.cols; j++) to.at(i, j) = Op::of(to.at(i, j), from.at(i, j));
    } else {
      for (long j = 0; j < to.cols; j++)
        for (long i = 0; i < to.rows; i++) to.at(i, j) = Op::of(to.at(i, j), from.at(i, j));
    }
  }
  template <class Op, int Rule, class D, class E> void update(const D &to, const E &from) {
    ANNOPT_REQUIRES(to.rows == from.rows && to.cols == from.cols);
    from.template check<Rule>(to);
    write<Op>(to, from);
  }
  template <class E> Plain<E> evaluated(const E &e) {
    auto to = allocated<Plain<E>>(e.rows, e.cols);
    write<Set>(to, e);
    return to;
  }
  template <class E> auto in_memory(const E &e) { return evaluated(e); }
  template <class T, int R, int C, int O> auto in_memory(const View<T, R, C, O> &view) { return view; }

  template <class Op, class E> typename E::Scalar folded(const E &e, typename E::Scalar total) {
    if constexpr (E::is_column) {
      for (long i = 0; i < e.rows; i++) total = Op::of(total, e.at(i, 0));
    } else if constexpr (E::is_row) {
      for (long j = 0; j < e.cols; j++) total = Op::of(total, e.at(0, j));
    } else if constexpr (E::by_rows) {
      for (long i = 0; i < e.rows; i++)
        for (long j = 0; j < e.cols; j++) total = Op::of(total, e.at(i, j));
    } else {
      for (long j = 0; j < e.cols; j++)
        for (long i = 0; i < e.rows; i++) total = Op::of(total, e.at(i, j));
    }
    return total;
  }

  // A compressed sparse matrix, times a factor. Its lines are rows or columns.
  template <class T, int ByRows, class I> struct Compressed {
    using Value = typename number<T>::type;
    enum { is_row = 0, is_column = 0, by_rows = ByRows };
    const T *values;
    const I *starts, *places;
    long rows, cols;
    T factor;
    Compressed sparse() const { return *this; }
    Compressed<T, !ByRows, I> transposed() const { return {values, starts, places, cols, rows, factor}; }
    Compressed times(T x) const { return {values, starts, places, rows, cols, factor * x}; }
    template <int Rule, class D> void check(const D &to) const { ANNOPT_REQUIRES(disjoint(values, to.data)); }
  };
  template <class S> using IfSparse = typename S::Value;

  // By the column `c` alone, or by all.
  template <class Op, int Alone, class D, class A, class R>
  void multiply_columns(const D &to, const A &a, const R &right, long c) {
    for (long i = 0; i < (A::by_rows ? a.rows : a.cols); i++) {
      for (long k = a.starts[i]; k < a.starts[i + 1]; k++) {
        long row = A::by_rows ? i : a.places[k], column = A::by_rows ? a.places[k] : i;
        if constexpr (Alone) {
          to.at(row, c) = Op::of(to.at(row, c), a.factor * a.values[k] * right.at(column, c));
        } else {
          for (long j = 0; j < right.cols; j++)
            to.at(row, j) = Op::of(to.at(row, j), a.factor * a.values[k] * right.at(column, j));
        }
      }
    }
  }
  template <class Op, class D, class T, int ByRows, class I, class R>
  void multiply(const D &to, const Compressed<T, ByRows, I> &a, const R &right) {
    if constexpr (R::is_column) {
      multiply_columns<Op, 1>(to, a, right, 0);
    } else if constexpr (R::by_rows) {
      multiply_columns<Op, 0>(to, a, right, 0);
    } else {
      for (long c = 0; c < right.cols; c++) multiply_columns<Op, 1>(to, a, right, c);
    }
  }

  // `to` gains or loses the product.
  template <class Op, class D, class L, class R> void multiply(const D &to, const L &left, const R &right) {
    if constexpr (L::is_row && !R::is_column) {
      multiply<Op>(to.transposed(), right.transposed(), left.transposed());
    } else if constexpr (!R::is_column) {
      matrix_product(Op{}, to, in_memory(left), in_memory(right));
    } else if constexpr (L::is_row) {
      to.at(0, 0) = Op::of(to.at(0, 0), folded<Plus>(binary<Times>(left.transposed(), right), 0));
    } else if constexpr (L::by_rows) {
      for (long i = 0; i < left.rows; i++) {
        typename L::Scalar sum = 0;
        for (long j = 0; j < left.cols; j++) sum += left.at(i, j) * right.at(j, 0);
        to.at(i, 0) = Op::of(to.at(i, 0), sum);
      }
    } else {
      for (long j = 0; j < left.cols; j++) {
        typename L::Scalar factor = right.at(j, 0);
        for (long i = 0; i < left.rows; i++) to.at(i, 0) = Op::of(to.at(i, 0), left.at(i, j) * factor);
      }
    }
  }

  // A product within an expression: its value, taken before the statement writes anything, and its factors.
  template <class V, class L, class R> struct Held {
    using Scalar = typename V::Scalar;
    enum { is_row = V::is_row, is_column = V::is_column, by_rows = V::by_rows };
    V value;
    L left;
    R right;
    long rows, cols;
    Scalar at(long i, long j) const { return value.at(i, j); }
    Held operand() const { return *this; }
    auto transposed() const { return Held<decltype(value.transposed()), L, R>{value.transposed(), left, right, cols, rows}; }
    template <int Rule, class D> void check(const D &to) const {
      if constexpr (Rule != ELEMENTWISE) {
        left.template check<APART>(to);
        right.template check<APART>(to);
      }
    }
  };
  template <class V, class L, class R> auto in_memory(const Held<V, L, R> &held) { return held.value; }

  template <class L, class R> struct Product {
    using Scalar = typename R::Scalar;
    enum { is_row = L::is_row, is_column = R::is_column, by_rows = 0, is_outer = L::is_column && R::is_row };
    L left;
    R right;
    long rows, cols;
    template <class Op, class D> void into(const D &to) const {
      if constexpr (same<Op, Set>::value) {
        write<Set>(to, like(to, 0));
        into<Plus>(to);
      } else if constexpr (is_row && !is_column) {
        multiply<Op>(to, in_memory(left), right);
      } else {
        multiply<Op>(to, left, in_memory(right));
      }
    }
    auto operand() const {
      if constexpr (is_outer) {
        auto u = evaluated(left);
        auto v = evaluated(right);
        using Spread = View<Scalar, is_row, is_column, 0>;
        auto value = binary<Times>(Spread{u.data, 0, rows, cols, u.down, 0}, Spread{v.data, 0, rows, cols, 0, v.across});
        return Held<decltype(value), L, R>{value, left, right, rows, cols};
      } else {
        auto value = allocated<Plain<Product>>(rows, cols);
        into<Set>(value);
        return Held<Plain<Product>, L, R>{value, left, right, rows, cols};
      }
    }
  };
  template <class L, class R> Product<L, R> product(const L &left, const R &right) {
    ANNOPT_REQUIRES(left.cols == right.rows);
    return {left, right, left.rows, right.cols};
  }

  // A column beside its copies, or a row above them.
  template <class E, int IsColumn> struct Repeated {
    using Scalar = typename E::Scalar;
    enum { is_row = 0, is_column = 0, by_rows = 0 };
    E inner;
    long rows, cols;
    Scalar at(long i, long j) const { return inner.at(IsColumn ? i : 0, IsColumn ? 0 : j); }
    auto transposed() const { return Repeated<decltype(inner.transposed()), !IsColumn>{inner.transposed(), cols, rows}; }
    template <int Rule, class D> void check(const D &to) const { inner.template check<APART>(to); }
  };
  template <int IsColumn, class E, class V> auto repeated(const E &over, const V &vector) {
    static_assert(IsColumn ? V::is_column : V::is_row);
    ANNOPT_REQUIRES(IsColumn ? vector.rows == over.rows : vector.cols == over.cols);
    return Repeated<V, IsColumn>{vector, over.rows, over.cols};
  }
  template <class E, int IsColumn> struct Lines { E all; };
  template <class E> struct Diagonal { E entries; };

  // The sums of lines. Eigen takes them while it writes, so they must not come from what it writes.
  template <class V, class E> struct Sums {
    using Scalar = typename V::Scalar;
    enum { is_row = V::is_row, is_column = V::is_column, by_rows = V::by_rows };
    V value;
    E terms;
    long rows, cols;
    Scalar at(long i, long j) const { return value.at(i, j); }
    Sums operand() const { return *this; }
    auto transposed() const { return Sums<decltype(value.transposed()), E>{value.transposed(), terms, cols, rows}; }
    template <int Rule, class D> void check(const D &to) const { terms.template check<APART>(to); }
  };
  template <int IsColumn, class E> auto sums(const E &terms) {
    using T = typename E::Scalar;
    auto value = allocated<View<T, IsColumn, !IsColumn, 0>>(IsColumn ? 1 : terms.rows, IsColumn ? terms.cols : 1);
    write<Set>(value, like(value, 0));
    if constexpr (IsColumn) multiply<Plus>(value.transposed(), terms.transposed(), Constant<T, 0, 1>{1, terms.rows, 1});
    else multiply<Plus>(value, terms, Constant<T, 0, 1>{1, terms.cols, 1});
    return Sums<decltype(value), E>{value, terms, value.rows, value.cols};
  }

  template <class F, class E> struct Mapped {
    using Scalar = typename E::Scalar;
    enum { is_row = E::is_row, is_column = E::is_column, by_rows = E::by_rows };
    F function;
    E inner;
    long rows, cols;
    Scalar at(long i, long j) const { return function(inner.at(i, j)); }
    Mapped operand() const { return *this; }
    auto transposed() const { return Mapped<F, decltype(inner.transposed())>{function, inner.transposed(), cols, rows}; }
    template <int Rule, class D> void check(const D &to) const { inner.template check<Rule>(to); }
  };

  template <class V> struct NoAlias { V view; };
  template <class Op, int Rule, class V, class E> void assign_view(const V &to, const E &from) {
    update<Op, Rule>(to, turned<V>(from.operand()));
  }
  template <class Op, int Rule, class V, class L, class R> void assign_view(const V &to, const Product<L, R> &from) {
    using P = Product<L, R>;
    if constexpr (Rule == NO_ALIAS && !P::is_outer && !turns<V, P>::value) {
      ANNOPT_REQUIRES(to.rows == from.rows && to.cols == from.cols);
      from.left.template check<APART>(to);
      from.right.template check<APART>(to);
      from.template into<Op>(to);
    } else {
      update<Op, Rule>(to, turned<V>(from.operand()));
    }
  }
  template <class Op, class D, class E> void assign(const D &to, const E &from) {
    assign_view<Op, ELEMENTWISE>(to.operand(), from);
  }
  template <class Op, class V, class E> void assign(const NoAlias<V> &to, const E &from) {
    assign_view<Op, NO_ALIAS>(to.view, from);
  }
  template <class E> long length(const E &e) { return E::is_column ? e.rows : E::is_row ? e.cols : e.rows * e.cols; }
  template <class E> using IfExpression = typename E::Scalar;

types:
  - name: Eigen::${class}
    variants: [{class: Matrix}, {class: Array}]
    members: {data: data(), rows: rows(), cols: cols(), row_major: IsRowMajor}
    swap: swap
    means: |
      template <class T, int Rows, int Cols, int Options, int MaxRows, int MaxCols> struct ${class} {
        using Scalar = T;
        using Layout = View<T, Rows == 1, Cols == 1, Options % 2>;
        enum { is_row = Rows == 1, is_column = Cols == 1, on_heap = MaxRows < 0 || MaxCols < 0 };
        enum { fixed_rows = Rows, fixed_cols = Cols };
        T *data;
        long rows, cols;
        int row_major;
        Layout operand() const {
          static_assert(on_heap);  // Eigen unrolls the small ones.
          return view();
        }
        Layout view() const {
          if constexpr (!is_row && !is_column) {
            // A build may define EIGEN_DEFAULT_TO_ROW_MAJOR.
            ANNOPT_REQUIRES(row_major == Options % 2);
          }
          long m = Rows < 0 ? rows : Rows, n = Cols < 0 ? cols : Cols;
          return laid_out<Layout>(data, m, n, Layout::by_rows ? n : m);
        }
        void make(long m, long n) {
          static_assert(on_heap);
          ANNOPT_REQUIRES((Rows < 0 || m == Rows) && (Cols < 0 || n == Cols) && (MaxRows < 0 || m <= MaxRows));
          ANNOPT_REQUIRES(MaxCols < 0 || n <= MaxCols);
          data = allocated<Layout>(m, n).data;
          rows = m;
          cols = n;
          row_major = Options % 2;
        }
        void swap(${class} &other) {
          static_assert(on_heap);
          if constexpr (!is_row) {
            ANNOPT_REQUIRES(rows == other.rows);
          }
          if constexpr (!is_column) {
            ANNOPT_REQUIRES(cols == other.cols);
          }
          T *own = data;
          data = other.data;
          other.data = own;
        }
        void take(${class} &other) { data = other.data; rows = other.rows; cols = other.cols; row_major = other.row_major; }
      };

  - name: Eigen::${class}
    variants: [{class: Map}, {class: Ref}]
    members: {data: data(), rows: rows(), cols: cols(), step: innerStride(), pitch: outerStride(), row_major: IsRowMajor}
    means: |
      template <class M, int Options, class Steps> struct ${class} {
        using Scalar = typename M::Scalar;
        using Layout = typename M::Layout;
        enum { is_row = M::is_row, is_column = M::is_column };
        Scalar *data;
        long rows, cols, step, pitch;
        int row_major;
        Layout operand() const {
          static_assert(M::on_heap);
          return view();
        }
        Layout view() const {
          ANNOPT_REQUIRES(step == 1);
          if constexpr (!is_row && !is_column) {
            ANNOPT_REQUIRES(row_major == Layout::by_rows && pitch >= (Layout::by_rows ? cols : rows));
          }
          long m = M::fixed_rows < 0 ? rows : M::fixed_rows, n = M::fixed_cols < 0 ? cols : M::fixed_cols;
          return laid_out<Layout>(data, m, n, pitch);
        }
      };

  - name: Eigen::SparseMatrix
    members:
      {values: valuePtr(), starts: outerIndexPtr(), places: innerIndexPtr(), rows: rows(), cols: cols(),
       is_compressed: isCompressed()}
    means: |
      template <class T, int Options, class I> struct SparseMatrix {
        using Value = T;
        T *values;
        I *starts, *places;
        long rows, cols;
        bool is_compressed;
        Compressed<T, Options % 2, I> sparse() const {
          ANNOPT_REQUIRES(is_compressed);
          return {values, starts, places, rows, cols, 1};
        }
      };

  - name: Eigen::Stride
    means: template <int Outer, int Inner> struct Stride {};

  - name: Eigen::DenseBase
    means: template <class M> struct DenseBase { using Plain = M; };

functions:
  - {name: "Eigen::*::swap", effects: exchanges}

  - name: matrix_product
    internal: true
    threaded: true
    means: |
      template <class Op, class D, class L, class R> void matrix_product(Op, const D &to, const L &left, const R &right) {
        for (long j = 0; j < right.cols; j++)
          for (long k = 0; k < left.cols; k++)
            for (long i = 0; i < left.rows; i++) to.at(i, j) = Op::of(to.at(i, j), left.at(i, k) * right.at(k, j));
      }

  # Sizes and coefficients
  - name: Eigen::*::rows
    means: "template <class E> long rows(const E &e) { return E::is_row ? 1 : e.rows; }"
  - name: Eigen::*::cols
    means: "template <class E> long cols(const E &e) { return E::is_column ? 1 : e.cols; }"
  - name: Eigen::*::size
    means: template <class E> long size(const E &e) { return length(e); }
  - name: Eigen::PlainObjectBase::data
    means: template <class M> auto *data(M &m) { return m.data; }
  - name: Eigen::*::${name}
    variants: &coefficient [{name: "operator()"}, {name: coeff}, {name: coeffRef}]
    means: template <class E> decltype(auto) coefficient(const E &e, long i, long j) { return e.view().at(i, j); }
  - name: Eigen::*::${name}
    variants: &entry [{name: "operator()"}, {name: "operator[]"}, {name: coeff}, {name: coeffRef}]
    means: |
      template <class E> decltype(auto) coefficient(const E &e, long i) {
        static_assert(E::is_row || E::is_column);
        return e.view().at(E::is_column ? i : 0, E::is_column ? 0 : i);
      }
  - name: Eigen::*::${name}
    variants: *entry
    means: |
      template <template <class, int, int, int, int, int> class M, class T, int R, int O, int X, int Y>
      T &coefficient(const M<T, R, 1, O, X, Y> &vector, long i) { return vector.data[i]; }

  # Views
  - name: Eigen::*::${name}
    variants: [{name: array}, {name: matrix}]
    means: template <class E> auto as_it_is(const E &e) { return e.operand(); }
  - name: Eigen::*::${name}
    variants: [{name: transpose}, {name: adjoint}]
    means: template <class E> auto transpose(const E &e) { return e.operand().transposed(); }
  - name: Eigen::*::eval
    means: template <class E> auto eval(const E &e) { return evaluated(e.operand()); }
  - name: Eigen::*::noalias
    means: template <class E> auto noalias(const E &e) { return NoAlias<decltype(e.operand())>{e.operand()}; }
  - name: Eigen::*::block
    means: |
      template <class E> auto block(const E &e, long i, long j, long m, long n) {
        return e.operand().template part<0, 0>(i, j, m, n);
      }
  - name: Eigen::*::${name}
    variants:
      - {name: col, kind: "0, 1", part: "0, k, view.rows, 1"}
      - {name: row, kind: "1, 0", part: "k, 0, 1, view.cols"}
      - {name: leftCols, kind: "0, 0", part: "0, 0, view.rows, k"}
      - {name: rightCols, kind: "0, 0", part: "0, view.cols - k, view.rows, k"}
      - {name: topRows, kind: "0, 0", part: "0, 0, k, view.cols"}
      - {name: bottomRows, kind: "0, 0", part: "view.rows - k, 0, k, view.cols"}
    means: |
      template <class E> auto lines(const E &e, long k) {
        auto view = e.operand();
        return view.template part<${kind}>(${part});
      }
  - name: Eigen::*::${name}
    variants:
      - {name: segment, given: "long start, long n", start: start}
      - {name: head, given: long n, start: "0"}
      - {name: tail, given: long n, start: length(view) - n}
    means: |
      template <class E> auto segment(const E &e, ${given}) {
        auto view = e.operand();
        if constexpr (E::is_column) return view.template part<0, 1>(${start}, 0, n, 1);
        else return view.template part<1, 0>(0, ${start}, 1, n);
      }

  # Coefficient-wise operations
  - name: Eigen::${name}
    variants:
      - {name: "*::operator+", op: Plus}
      - {name: "*::operator-", op: Minus}
      - {name: ArrayBase::operator*, op: Times}
      - {name: "*::operator/", op: Over}
      - {name: "*::cwiseProduct", op: Times}
      - {name: "*::cwiseQuotient", op: Over}
      - {name: "*::cwiseMin", op: Least}
      - {name: "*::cwiseMax", op: Greatest}
      - {name: ArrayBase::min, op: Least}
      - {name: ArrayBase::max, op: Greatest}
    means: |
      template <class L, class R, class = IfExpression<R>> auto both(const L &left, const R &right) {
        return binary<${op}>(left.operand(), right.operand());
      }
  - name: Eigen::${name}
    variants:
      - {name: "*::operator+", op: Plus}
      - {name: "*::operator-", op: Minus}
      - {name: ArrayBase::operator*, op: Times}
      - {name: MatrixBase::operator*, op: Times}
      - {name: "*::operator/", op: Over}
      - {name: "*::cwiseMin", op: Least}
      - {name: "*::cwiseMax", op: Greatest}
      - {name: ArrayBase::min, op: Least}
      - {name: ArrayBase::max, op: Greatest}
    means: template <class E> auto each(const E &e, typename E::Scalar x) { return with_number<${op}>(e.operand(), x); }
  - name: Eigen::operator${sign}
    variants: [{sign: "*", op: Times}, {sign: "+", op: Plus}, {sign: "-", op: Minus}, {sign: /, op: Over}]
    means: template <class E> auto each(typename E::Scalar x, const E &e) { return number_with<${op}>(x, e.operand()); }
  - name: Eigen::${name}
    variants:
      - {name: "*::operator-", op: Negative}
      - {name: "*::cwiseAbs", op: Magnitude}
      - {name: "*::cwiseAbs2", op: Square}
      - {name: "*::cwiseSqrt", op: Root}
      - {name: "*::cwiseInverse", op: Inverse}
      - {name: ArrayBase::abs, op: Magnitude}
      - {name: ArrayBase::abs2, op: Square}
      - {name: ArrayBase::square, op: Square}
      - {name: ArrayBase::cube, op: Cube}
      - {name: ArrayBase::sqrt, op: Root}
      - {name: ArrayBase::inverse, op: Inverse}
    means: template <class E> auto each(const E &e) { return unary<${op}>(e.operand()); }
  - name: Eigen::DenseBase::${name}
    variants: &constants [{name: Zero, given: "", x: "0"}, {name: Ones, given: "", x: "1"},
                          {name: Constant, given: ", typename B::Plain::Scalar x", x: x}]
    means: |
      template <class B, class M = typename B::Plain> auto constant(long n${given}) {
        return Constant<typename M::Scalar, M::is_row, M::is_column>{${x}, M::is_row ? 1 : n, M::is_row ? n : 1};
      }
  - name: Eigen::DenseBase::${name}
    variants: *constants
    means: |
      template <class B, class M = typename B::Plain> auto constant(long m, long n${given}) {
        ANNOPT_REQUIRES((!M::is_row || m == 1) && (!M::is_column || n == 1));
        return Constant<typename M::Scalar, M::is_row, M::is_column>{${x}, m, n};
      }

  - name: Eigen::*::unaryExpr
    means: |
      template <class E, class F> auto each(const E &e, F function) {
        static_assert(same<decltype(function(typename E::Scalar())), typename E::Scalar>::value);
        auto all = e.operand();
        return Mapped<F, decltype(all)>{function, all, all.rows, all.cols};
      }

  # Column by column, and row by row
  - name: Eigen::*::${name}
    variants: [{name: colwise, is_column: "1"}, {name: rowwise, is_column: "0"}]
    means: template <class E> auto lines(const E &e) { return Lines<decltype(e.operand()), ${is_column}>{e.operand()}; }
  - name: Eigen::VectorwiseOp::operator${sign}
    variants: &signs [{sign: "+", op: Plus}, {sign: "-", op: Minus}, {sign: "*", op: Times}, {sign: /, op: Over}]
    means: |
      template <class E, int IsColumn, class V> auto each(const Lines<E, IsColumn> &lines, const V &vector) {
        return binary<${op}>(lines.all, repeated<IsColumn>(lines.all, vector.operand()));
      }
  - name: Eigen::VectorwiseOp::operator${sign}=
    variants: *signs
    means: |
      template <class E, int IsColumn, class V> void each(const Lines<E, IsColumn> &lines, const V &vector) {
        update<${op}, ELEMENTWISE>(lines.all, repeated<IsColumn>(lines.all, vector.operand()));
      }
  - name: Eigen::VectorwiseOp::${name}
    variants:
      - {name: sum, value: "sums<IsColumn>(lines.all)"}
      - {name: mean, value: "with_number<Over>(sums<IsColumn>(lines.all), IsColumn ? lines.all.rows : lines.all.cols)"}
      - {name: squaredNorm, value: "sums<IsColumn>(unary<Square>(lines.all))"}
      - {name: norm, value: "unary<Root>(sums<IsColumn>(unary<Square>(lines.all)))"}
    means: template <class E, int IsColumn> auto reduce(const Lines<E, IsColumn> &lines) { return ${value}; }

  # Products
  - name: Eigen::*::asDiagonal
    means: |
      template <class E> auto diagonal(const E &e) {
        auto column = turned<Constant<int, 0, 1>>(e.operand());
        return Diagonal<decltype(column)>{column};
      }
  - name: Eigen::DiagonalBase::operator*
    means: |
      template <class V, class E> auto times(const Diagonal<V> &left, const E &right) {
        auto all = right.operand();
        return binary<Times>(repeated<1>(all, left.entries), all);
      }
  - name: Eigen::MatrixBase::operator*
    means: |
      template <class E, class V> auto times(const E &left, const Diagonal<V> &right) {
        auto all = left.operand();
        return binary<Times>(all, repeated<0>(all, right.entries.transposed()));
      }
  - name: Eigen::MatrixBase::operator*
    means: |
      template <class L, class R, class = IfExpression<R>> auto times(const L &left, const R &right) {
        return product(left.operand(), right.operand());
      }
  - name: Eigen::internal::dense_product_base::operator cast
    means: |
      template <class L, class R> auto inner(const Product<L, R> &p) {
        return folded<Plus>(binary<Times>(p.left.transposed(), p.right), 0);
      }

  # Sparse matrices
  - name: Eigen::SparseMatrixBase::operator*
    means: |
      template <class S, class R, class = IfSparse<S>, class = IfExpression<R>> auto times(const S &a, const R &right) {
        return product(a.sparse(), right.operand());
      }
  - name: Eigen::SparseMatrixBase::operator*
    means: template <class S> auto times(const S &a, IfSparse<S> x) { return a.sparse().times(x); }
  - name: Eigen::operator*
    means: template <class S> auto times(IfSparse<S> x, const S &a) { return a.sparse().times(x); }
  - name: Eigen::SparseMatrixBase::${name}
    variants:
      - {name: transpose, value: transposed()}
      - {name: adjoint, value: transposed()}
      - {name: operator-, value: times(-1)}
    means: template <class S, class = IfSparse<S>> auto changed(const S &a) { return a.sparse().${value}; }
  - name: Eigen::SparseMatrix::${name}
    variants:
      - {name: rows, value: a.rows}
      - {name: cols, value: a.cols}
      - {name: outerSize, value: "O % 2 ? a.rows : a.cols"}
      - {name: innerSize, value: "O % 2 ? a.cols : a.rows"}
      - {name: valuePtr, value: a.values}
      - {name: outerIndexPtr, value: a.starts}
      - {name: innerIndexPtr, value: a.places}
    means: template <class T, int O, class I> auto part(const SparseMatrix<T, O, I> &a) { return ${value}; }

  # Reductions
  - name: Eigen::*::${name}
    variants:
      - {name: sum, value: "folded<Plus>(all, 0)"}
      - {name: squaredNorm, value: "folded<Plus>(unary<Square>(all), 0)"}
      - {name: norm, value: "root(folded<Plus>(unary<Square>(all), 0))"}
    means: template <class E> auto reduce(const E &e) { auto all = e.operand(); return ${value}; }
  - name: Eigen::*::${name}
    variants:
      - {name: mean, value: "folded<Plus>(all, 0) / typename E::Scalar(length(all))"}
      - {name: maxCoeff, value: "folded<Greatest>(all, all.at(0, 0))"}
      - {name: minCoeff, value: "folded<Least>(all, all.at(0, 0))"}
    means: |
      template <class E> auto reduce(const E &e) {
        auto all = e.operand();
        ANNOPT_REQUIRES(all.rows > 0 && all.cols > 0);
        return ${value};
      }
  - name: Eigen::*::dot
    means: |
      template <class L, class R> auto dot(const L &left, const R &right) {
        return folded<Plus>(binary<Times>(left.operand(), turned<L>(right.operand())), 0);
      }

  # Statements
  - name: Eigen::${name}
    variants:
      - {name: "*::operator=", op: Set}
      - {name: "*::operator+=", op: Plus}
      - {name: "*::operator-=", op: Minus}
      - {name: ArrayBase::operator*=, op: Times}
      - {name: ArrayBase::operator/=, op: Over}
    means: |
      template <class D, class E, class = IfExpression<E>> void statement(const D &to, const E &from) {
        assign<${op}>(to, from);
      }
  - name: Eigen::${name}
    variants:
      - {name: "*::operator=", op: Set}
      - {name: "*::fill", op: Set}
      - {name: "*::setConstant", op: Set}
      - {name: "*::operator+=", op: Plus}
      - {name: "*::operator-=", op: Minus}
      - {name: DenseBase::operator*=, op: Times}
      - {name: DenseBase::operator/=, op: Over}
    means: |
      template <class D> void statement(const D &to, typename D::Scalar x) {
        auto view = to.operand();
        write<${op}>(view, like(view, x));
      }
  - name: Eigen::*::${name}
    variants: [{name: setZero, x: "0"}, {name: setOnes, x: "1"}]
    means: template <class D> void statement(const D &to) { auto view = to.operand(); write<Set>(view, like(view, ${x})); }
  - name: Eigen::*::normalize
    means: |
      template <class D> void normalize(const D &to) {
        auto view = to.operand();
        auto squares = folded<Plus>(unary<Square>(view), 0);
        if (squares > 0) write<Over>(view, like(view, root(squares)));
      }

  # Variables and temporaries
  - name: Eigen::Map::Map
    variants:
      - {given: "long m, long n", rows: m, cols: n, fits: "1"}
      - {given: long n, rows: "M::is_column ? n : 1", cols: "M::is_column ? 1 : n", fits: M::is_row != M::is_column}
    requires: ["(${rows}) >= 0 && (${cols}) >= 0"]
    means: |
      template <class M, int Options> void make(Map<M, Options, Stride<0, 0>> &map, typename M::Scalar *data, ${given}) {
        static_assert(${fits});
        map.data = data;
        map.rows = ${rows};
        map.cols = ${cols};
        map.step = 1;
        map.row_major = M::Layout::by_rows;
        map.pitch = M::Layout::by_rows ? map.cols : map.rows;
      }
  - name: Eigen::${class}::${class}
    variants: &plain [{class: Matrix}, {class: Array}]
    means: |
      template <class M, class E, class = IfExpression<E>> void make(M &m, const E &from) {
        long rows = E::is_row ? 1 : from.rows, cols = E::is_column ? 1 : from.cols;
        if constexpr (turns<M, E>::value) m.make(cols, rows); else m.make(rows, cols);
        assign_view<Set, NO_ALIAS>(m.operand(), from);
      }
  - name: Eigen::${class}::${class}
    variants: *plain
    means: |
      template <class M> void make(M &m, long n) {
        static_assert(M::is_row != M::is_column);
        m.make(M::is_row ? 1 : n, M::is_row ? n : 1);
      }
  - name: Eigen::${class}::${class}
    variants: *plain
    means: |
      template <class M> void make(M &m) {
        m.make(M::fixed_rows < 0 ? 0 : M::fixed_rows, M::fixed_cols < 0 ? 0 : M::fixed_cols);
        write<Set>(m.operand(), like(m.operand(), 0));  // As a loop, it belongs to the region that follows.
      }
  - name: Eigen::${class}::${class}
    variants: *plain
    means: template <class M> void make(M &m, long rows, long cols) { m.make(rows, cols); }

testing:
  packages: [eigen3]
  headers: [Eigen/Core, Eigen/SparseCore]
  prelude: |
    using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::Map, Eigen::MatrixXd, Eigen::Ref, Eigen::RowVectorXd, Eigen::VectorXd;
    using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    template <class M> M taken(double **from, long rows, long cols) {
      M made;
      made.resize(rows, cols);
      for (long i = 0; i < made.size(); i++) made.data()[i] = *(*from)++;
      return made;
    }
    template <class... M> void give(double *to, const M &...each) {
      ((*to++ = each.rows(), to = std::copy_n(each.data(), each.size(), to)), ...);
    }
    template <class S> S sparse(const double *from, long rows, long cols, bool compressed) {
      S made(rows, cols);
      for (long i = 0; i < rows * cols; i++) if (from[i] > 0) made.insert(i / cols, i % cols) = from[i] - 0.75;
      if (compressed) made.makeCompressed();
      return made;
    }
  exercises:
    # What depends on the order of storage. A and B are m by n, x has n elements and y has m.
    - variants: [{M: MatrixXd}, {M: ByRows}]
      arguments: long m, long n, long k, double a, double *from, double *to, double *r
      before: &matrices |
        auto A = taken<${M}>(&from, m, n), B = taken<${M}>(&from, m, n), D = taken<${M}>(&from, m, k);
        auto C = taken<MatrixXd>(&from, n, k);
        auto x = taken<VectorXd>(&from, n, 1), y = taken<VectorXd>(&from, m, 1);
      uses:
        - r[0] = A.rows(); r[1] = A.cols(); r[2] = A.size(); r[3] = x.cols(); r[4] = x.size(); r[5] = A.sum();
        - for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) A(i, j) += B.coeff(i, j), B.coeffRef(i, j) = i - j;
        - for (long i = 0; i < m * n; i++) r[i] = A.data()[i];
        - A.block(1, 2, m - 2, n - 3) = B.block(0, 1, m - 2, n - 3);
        - y = A.col(k % 4); x = B.row(k % 3);
        - y.noalias() = A * x; x.noalias() -= A.transpose() * y;
        - D = A * C;
        - y = A.rowwise().sum(); x = A.colwise().sum();
        - A.swap(B); A *= a;
      after: give(to, A, B, D, x, y);

    - variants: [{M: MatrixXd}]
      arguments: long m, long n, long k, double a, double *from, double *to, double *r
      before: *matrices
      uses:
        - A.leftCols(k % 4) = B.rightCols(k % 4);
        - A.topRows(k % 4) = B.bottomRows(k % 4);
        - x.head(k % 4) = y.tail(k % 4);
        - x.segment(k % 3, m / 2) = A.row(0).segment(1, m / 2).adjoint();
        - x.tail(n - 1) = x.head(n - 1).eval();
        - A = A.transpose().eval();
        - D.noalias() += A * C;
        - A += y * x.transpose();
        - A -= A.col(0) * A.row(0);
        - x = C * (C.transpose() * x) + x;
        - x = y.transpose() * A;
        - r[0] = x.transpose() * C.col(0);
        - A = y.asDiagonal() * B; B = A * x.asDiagonal();
        - A = B.colwise() + y; B = A.rowwise() - x.transpose();
        - A.array() = B.array().colwise() * y.array(); B.array() = A.array().colwise() / y.array();
        - A.colwise() += y; B.rowwise() -= x.transpose();
        - A.array().colwise() *= y.array(); B.array().colwise() /= y.array();
        - y = A.rowwise().mean(); x = A.colwise().mean();
        - y = A.rowwise().squaredNorm(); x = A.colwise().norm();
        - r[0] = A.mean(); r[1] = A.maxCoeff(); r[2] = A.minCoeff();
        - A = MatrixXd::Zero(m, n); B = MatrixXd::Ones(m, n); D = MatrixXd::Constant(m, k, a);
        - MatrixXd made(m, n); made.fill(a); A += made;
        - ArrayXXd made(m, n); made.fill(a); A.array() += made;
        - Map<MatrixXd> seen(r, m, n); seen = A;
        - Map<ByRows> seen(r, m, n); seen = A;
      after: give(to, A, B, D, x, y);

    # Each is a vector of n elements: x, y and z are matrices, and u, v and w are arrays.
    - arguments: long n, double a, double *from, double *to, double *r
      before: |
        auto x = taken<VectorXd>(&from, n, 1), y = taken<VectorXd>(&from, n, 1), z = taken<VectorXd>(&from, n, 1);
        auto u = taken<ArrayXd>(&from, n, 1), v = taken<ArrayXd>(&from, n, 1), w = taken<ArrayXd>(&from, n, 1);
        auto row = taken<RowVectorXd>(&from, 1, n);
      uses:
        - for (long i = 0; i < n; i++) x(i) += y[i] - z.coeff(i), z.coeffRef(i) = i;
        - for (long i = 0; i < n; i++) row(i) += row[n - 1 - i] * row.coeff(0), row.coeffRef(i) -= i;
        - x = y + z; y = x - u.matrix(); u = v * w; v = z.array() / w;
        - x = y.cwiseProduct(z); y = x.cwiseQuotient(u.matrix());
        - x = y.cwiseMin(z); y = y.cwiseMax(z); u = v.min(w); v = v.max(w);
        - x = y.cwiseMin(a); y = z.cwiseMax(a); u = v.min(a); v = w.max(a);
        - u = v + a; v = w - a; w = w * a; x = y * a; y = z / a;
        - u = a + v; v = a - w; w = a / w; x = a * y;
        - x = -y; y = z.cwiseAbs(); z = z.cwiseAbs2();
        - x = y.cwiseSqrt(); y = z.cwiseInverse();
        - u = v.abs(); v = w.abs2(); w = w.square();
        - u = v.cube(); v = w.sqrt(); w = w.inverse();
        - x = y.unaryExpr([a](double each) { return a - each; });
        - x = VectorXd::Zero(n); y = VectorXd::Ones(n); row = RowVectorXd::Constant(n, a);
        - r[0] = x.squaredNorm(); r[1] = y.norm(); r[2] = x.dot(y); r[3] = row.dot(z);
        - x += y; y -= z; u *= v; v /= w;
        - u = a; v += a; w -= a; x *= a; y /= a;
        - x.fill(a); y.setConstant(a); z.setZero(); u.setOnes();
        - x.normalize(); y.setZero(); y.normalize();
        - u.swap(v); u *= a;
        - VectorXd made = x + y; ArrayXd other = u + v; z = made; w = other;
        - VectorXd made(n); ArrayXd other(n); made.fill(a); other.fill(a); z += made; w += other;
        - VectorXd made; ArrayXd other; r[0] = made.rows() + 2 * made.cols(); r[1] = other.rows() + 2 * other.cols();
        - VectorXd made; made = row; x = made;
        - Map<VectorXd> seen(r, n); seen += x;
        - x = x.array() - x.mean(); y /= y.norm();
      after: give(to, x, y, z, u, v, w, row);

    # Views of other memory, in `float`, with a gap after each line and, in turn, after each element.
    - variants: [{order: ColMajor, lines: m}, {order: RowMajor, lines: n}]
      arguments: long m, long n, long k, float a, float *p, float *q, float *r
      before: |
        using M = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::${order}>;
        using Steps = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
        Map<M, 0, Steps> A(p, m, n, Steps(2 * ${lines} + k % 3, 1 + k % 2)), B(q, m, n, Steps(${lines} + 1, 1));
        Ref<M, 0, Steps> R = B;
      uses:
        - A = a * R.cwiseAbs(); r[0] = A.norm();

    # Integers, and two maps that overlap in every way.
    - arguments: long m, long n, long k, int *p, int *q
      before: |
        Map<Eigen::MatrixXi> A(p, m, n + 1);
        Map<Eigen::VectorXi> x(q + 2, m), y(q + k, m);
      uses:
        - x = A.rowwise().mean() / 2;
        - x += 3 * y;

    - variants: [{order: ColMajor}, {order: RowMajor}]
      arguments: long m, long n, long k, double a, double *from, double *to, double *r
      before: |
        auto S = sparse<Eigen::SparseMatrix<double, Eigen::${order}>>(from, m, n, k % 4);
        auto x = taken<VectorXd>(&from, n, 1), y = taken<VectorXd>(&from, m, 1);
        auto C = taken<MatrixXd>(&from, n, k);
        auto D = taken<ByRows>(&from, m, k);
        const long count = S.isCompressed() ? S.nonZeros() : 0;
      uses:
        - y = S * x; x.noalias() += S.transpose() * y;
        - y = (a * S) * x; x = -S.adjoint() * y;
        - y = (S * a) * x;
        - D = S * C;
        - C = S.transpose() * D;
        - r[0] = S.rows(); r[1] = S.cols(); r[2] = S.outerSize(); r[3] = S.innerSize();
        - for (long i = 0; i < S.outerSize(); i++) r[i] = S.outerIndexPtr()[i + 1];
        - for (long i = 0; i < count; i++) r[i] = S.valuePtr()[i] + 10 * S.innerIndexPtr()[i];
      after: give(to, x, y, C, D);
