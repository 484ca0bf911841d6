# The C++ standard library: contiguous containers, their iterators, and the algorithms that go through them once.
format: 1
library: std
language: c++
tuned: false
prelude: |
  using size_t = decltype(sizeof 0);
  #define ANNOPT_UNARY(name) double name(double); float name##f(float);
  #define ANNOPT_BINARY(name) double name(double, double); float name##f(float, float);
  extern "C" {
    ANNOPT_UNARY(fabs) ANNOPT_UNARY(sqrt) ANNOPT_UNARY(cbrt) ANNOPT_UNARY(exp) ANNOPT_UNARY(exp2) ANNOPT_UNARY(expm1)
    ANNOPT_UNARY(log) ANNOPT_UNARY(log2) ANNOPT_UNARY(log10) ANNOPT_UNARY(log1p) ANNOPT_UNARY(sin) ANNOPT_UNARY(cos)
    ANNOPT_UNARY(tan) ANNOPT_UNARY(asin) ANNOPT_UNARY(acos) ANNOPT_UNARY(atan) ANNOPT_UNARY(sinh) ANNOPT_UNARY(cosh)
    ANNOPT_UNARY(tanh) ANNOPT_UNARY(erf) ANNOPT_UNARY(erfc) ANNOPT_UNARY(floor) ANNOPT_UNARY(ceil) ANNOPT_UNARY(trunc)
    ANNOPT_UNARY(round) ANNOPT_UNARY(rint) ANNOPT_BINARY(pow) ANNOPT_BINARY(atan2) ANNOPT_BINARY(hypot)
    ANNOPT_BINARY(fmin) ANNOPT_BINARY(fmax) ANNOPT_BINARY(fmod) ANNOPT_BINARY(copysign)
    long labs(long);
    long long llabs(long long);
  }
  template <class T> struct element { using type = T; };
  template <class T> struct element<T[]> { using type = T; };
  template <class A, class B> constexpr bool same = false;
  template <class A> constexpr bool same<A, A> = true;
  // The library may add two terms first. That must round and cut off no more than adding a term to the sum.
  template <class S, class F, class X> constexpr bool adds_as = same<decltype(F()(X(), X())), S>;
  // The standard forbids a copy into its own range, but `memmove` lets programs get away with it.
  template <class T, class U> void check_copy(T *from, long n, U *to) {}
  template <class T> void check_copy(T *from, long n, T *to) {
    if (annopt_same_array(from, to)) {
      ANNOPT_REQUIRES(to - from <= 0 || to - from >= n);
    }
  }
  template <class T> void copy_to(T &to, const T &from) { to = from; }
  template <template <class, class> class V, class T, class A> void copy_to(V<T, A> &to, V<T, A> &from) {
    copy_elements(to, from);
  }
  template <template <class, size_t> class V, class T, size_t N> void copy_to(V<T, N> &to, V<T, N> &from) {
    copy_elements(to, from);
  }

types:
  - {name: __gnu_cxx::__normal_iterator, pointer: base()}
  - {name: std::__wrap_iter, pointer: base()}

  - name: std::allocator
    means: template <class T> struct allocator {};

  - name: std::vector
    members: {data: data(), size: size()}
    count: size
    swap: swap
    means: |
      template <class T, class Allocator> struct vector {
        T *data;
        size_t size;
        void swap(vector &other) {
          ANNOPT_REQUIRES(annopt_exchanged(size, other.size));
          T *own = data;
          data = other.data;
          other.data = own;
        }
        void take(vector &other) { data = other.data; size = other.size; }
      };
      template <class Allocator> struct vector<bool, Allocator>;

  - name: std::array
    members: {data: data(), size: size()}
    count: size
    inline: true
    means: template <class T, size_t N> struct array { T *data; size_t size; };

  # No array holds these, so each routine that reaches their entries asks for the queue of a search.
  - name: std::${name}
    variants: [{name: queue}, {name: deque}]
    members: {entries: front(), size: size()}
    means: template <class T, class Rest> struct ${name} { T *entries; size_t size; };

  - name: std::${name}
    variants: [{name: unique_ptr, rest: ", class Deleter"}, {name: shared_ptr, rest: ""}]
    members: {data: get()}
    means: template <class T${rest}> struct ${name} { typename element<T>::type *data; };

  - name: std::numeric_limits
    means: |
      template <class T> struct numeric_limits;
      template <> struct numeric_limits<double> { using type = double; };
      template <> struct numeric_limits<float> { using type = float; };
      template <> struct numeric_limits<int> { using type = int; };

  - name: std::${name}
    variants:
      - {name: plus, op: "+"}
      - {name: minus, op: "-"}
      - {name: multiplies, op: "*"}
      - {name: divides, op: "/"}
    means: |
      template <class T> struct ${name} { T operator()(T a, T b) const { return a ${op} b; } };
      template <> struct ${name}<void> {
        template <class A, class B> auto operator()(A a, B b) const { return a ${op} b; }
      };

  - name: std::negate
    means: template <class T> struct negate { T operator()(T a) const { return -a; } };

functions:
  - {names: [std::swap, std::vector::swap], effects: exchanges}

  # Containers
  - name: std::${class}::operator[]
    variants: &containers [{class: vector}, {class: array}]
    means: template <class V> auto &subscript(V &v, size_t i) { return v.data[i]; }
  - name: std::${class}::at
    variants: *containers
    requires: [i < v.size]
    means: template <class V> auto &at(V &v, size_t i) { return v.data[i]; }
  - name: std::${class}::front
    variants: *containers
    means: template <class V> auto &front(V &v) { return v.data[0]; }
  - name: std::${class}::back
    variants: *containers
    means: template <class V> auto &back(V &v) { return v.data[v.size - 1]; }
  - name: std::${name}
    variants: [{name: vector::size}, {name: array::size}, {name: size}]
    means: template <class V> size_t size(V &v) { return v.size; }
  - name: std::${class}::empty
    variants: *containers
    means: template <class V> bool empty(V &v) { return v.size == 0; }
  - name: std::${name}
    variants: [{name: vector::data}, {name: vector::begin}, {name: vector::cbegin}, {name: array::data},
               {name: array::begin}, {name: array::cbegin}, {name: data}, {name: begin}, {name: cbegin}]
    means: template <class V> auto *begin(V &v) { return v.data; }
  - name: std::${name}
    variants: [{name: vector::end}, {name: vector::cend}, {name: array::end}, {name: array::cend}, {name: end},
               {name: cend}]
    means: template <class V> auto *end(V &v) { return v.data + v.size; }
  - name: copy_elements
    internal: true
    means: |
      template <class V> void copy_elements(V &to, V &from) {
        ANNOPT_REQUIRES(annopt_resized(to.size, from.size));
        for (size_t i = 0; i < to.size; i++) copy_to(to.data[i], from.data[i]);
      }
  - name: std::${class}::operator=
    variants: *containers
    means: template <class V> void assign(V &to, V &from) { copy_elements(to, from); }
  - name: std::array::fill
    means: template <class V, class T> void fill(V &v, T x) { for (size_t i = 0; i < v.size; i++) v.data[i] = x; }

  - name: std::vector::vector
    means: |
      template <class T> void make(vector<T, allocator<T>> &v, size_t n = 0, T x = 0) {
        v.data = annopt_allocate<T>(n);
        v.size = n;
        for (size_t i = 0; i < n; i++) v.data[i] = x;
      }
  - name: std::vector::vector
    means: |
      template <class T> void make(vector<T, allocator<T>> &v, vector<T, allocator<T>> &from) {
        v.data = annopt_allocate<T>(from.size);
        v.size = from.size;
        for (size_t i = 0; i < v.size; i++) v.data[i] = from.data[i];
      }
  - name: std::vector::vector
    means: |
      template <class T, class U> void make(vector<T, allocator<T>> &v, U *first, U *last) {
        v.data = annopt_allocate<T>(last - first);
        v.size = last - first;
        for (size_t i = 0; i < v.size; i++) v.data[i] = first[i];
      }

  # The queues of searches
  - name: std::vector::${name}
    variants: [{name: push_back}, {name: emplace_back}]
    means: |
      template <class T, class X> void append(vector<T, allocator<T>> &v, X x) {
        ANNOPT_REQUIRES(annopt_is_queue(v.data));
        v.data[v.size] = x;
        v.size++;
      }
  - name: std::vector::pop_back
    means: |
      template <class V> void drop_last(V &v) {
        ANNOPT_REQUIRES(annopt_is_queue(v.data + v.size)); // No queue passes this.
        v.size--;
      }
    testing: {skip: "only the stack of a walk of a tree is rewritten with it, and the tests of those run it"}
  - name: std::vector::clear
    means: |
      template <class V> void clear(V &v) {
        ANNOPT_REQUIRES(annopt_is_queue(v.data));
        v.size = 0;
      }
  - name: std::vector::reserve
    means: |
      template <class V> void reserve(V &v, size_t) {
        ANNOPT_REQUIRES(annopt_is_queue(v.data));
      }
  - name: std::${class}::${class}
    variants: &queues [{class: queue}, {class: deque}]
    means: |
      template <class T, class Rest> void make(${class}<T, Rest> &q) {
        q.entries = annopt_allocate<T>(0);
        q.size = 0;
        ANNOPT_REQUIRES(annopt_is_queue(q.entries));
      }
  - name: std::${name}
    variants: [{name: queue::push}, {name: queue::emplace}, {name: deque::push_back}, {name: deque::emplace_back}]
    means: |
      template <class Q, class X> void append(Q &q, X x) {
        ANNOPT_REQUIRES(annopt_is_queue(q.entries));
        q.entries[q.size] = x;
        q.size++;
      }
  - name: std::${name}
    variants: [{name: queue::pop}, {name: deque::pop_front}]
    means: |
      template <class Q> void drop(Q &q) {
        ANNOPT_REQUIRES(annopt_is_queue(q.entries));
        q.entries++;
        q.size--;
      }
  - name: std::${class}::front
    variants: *queues
    means: |
      template <class Q> auto &oldest(Q &q) {
        ANNOPT_REQUIRES(annopt_is_queue(q.entries));
        return q.entries[0];
      }
  - name: std::${class}::size
    variants: *queues
    means: template <class Q> size_t waiting(Q &q) { return q.size; }
  - name: std::${class}::empty
    variants: *queues
    means: template <class Q> bool is_empty(Q &q) { return q.size == 0; }

  # <memory>
  - name: std::unique_ptr::operator[]
    means: template <class P> auto &at(P &p, size_t i) { return p.data[i]; }
  - name: std::${name}
    variants: [{name: unique_ptr::get}, {name: unique_ptr::operator->}, {name: __shared_ptr::get},
               {name: __shared_ptr_access::operator->}]
    means: &get template <class P> auto *get(P &p) { return p.data; }
  - name: std::${class}::operator*
    variants: [{class: unique_ptr}, {class: __shared_ptr_access}]
    means: &target template <class P> auto &target(P &p) { return *p.data; }
  - name: std::shared_ptr::${name}
    variants: [{name: get}, {name: operator->}]
    means: *get
    testing: &libcxx {skip: "only libc++ has it under this name; libstdc++'s has the same meaning, and is tested"}
  - {name: "std::shared_ptr::operator*", means: *target, testing: *libcxx}

  # <limits>
  - name: std::numeric_limits::${name}
    variants:
      - {name: max, double: __DBL_MAX__, float: __FLT_MAX__, int: __INT_MAX__}
      - {name: min, double: __DBL_MIN__, float: __FLT_MIN__, int: -__INT_MAX__ - 1}
      - {name: lowest, double: -__DBL_MAX__, float: -__FLT_MAX__, int: -__INT_MAX__ - 1}
      - {name: epsilon, double: __DBL_EPSILON__, float: __FLT_EPSILON__, int: "0"}
      - {name: infinity, double: __builtin_inf(), float: __builtin_inff(), int: "0"}
    means: |
      template <class L, class T = typename L::type> T limit() {
        return T(0.5) == 0 ? T(${int}) : sizeof(T) == 4 ? T(${float}) : T(${double});
      }

  # <iterator>
  - name: std::distance
    means: template <class T> long distance(T *first, T *last) { return last - first; }
  - name: std::next
    means: template <class T> T *next(T *p, long n = 1) { return p + n; }
  - name: std::prev
    means: template <class T> T *prev(T *p, long n = 1) { return p - n; }

  # <algorithm>
  - name: std::min
    means: "template <class T> T min(T a, T b) { return b < a ? b : a; }"
  - name: std::max
    means: "template <class T> T max(T a, T b) { return a < b ? b : a; }"
  - name: std::clamp
    means: "template <class T> T clamp(T x, T low, T high) { return x < low ? low : high < x ? high : x; }"
  - name: std::fill
    means: template <class T, class X> void fill(T *first, T *last, X x) { for (; first != last; ++first) *first = x; }
  - name: std::fill_n
    means: |
      template <class T, class N, class X> T *fill_n(T *out, N n, X x) {
        for (N i = 0; i < n; i++) *out++ = x;
        return out;
      }
  - name: std::copy
    means: |
      template <class T, class U> U *copy(T *first, T *last, U *out) {
        check_copy(first, last - first, out);
        for (; first != last; ++first, ++out) *out = *first;
        return out;
      }
  - name: std::copy_n
    means: |
      template <class T, class N, class U> U *copy_n(T *first, N n, U *out) {
        check_copy(first, n, out);
        for (N i = 0; i < n; i++, ++first, ++out) *out = *first;
        return out;
      }
  - name: std::swap_ranges
    means: |
      template <class T> T *swap_ranges(T *first, T *last, T *other) {
        for (; first != last; ++first, ++other) { T held = *first; *first = *other; *other = held; }
        return other;
      }
  - name: std::for_each
    means: template <class T, class F> void for_each(T *first, T *last, F f) { for (; first != last; ++first) f(*first); }
  - name: std::generate
    means: template <class T, class F> void generate(T *first, T *last, F f) { for (; first != last; ++first) *first = f(); }
  - name: std::transform
    means: |
      template <class T, class U, class F> U *transform(T *first, T *last, U *out, F f) {
        for (; first != last; ++first, ++out) { auto x = f(*first); *out = x; }
        return out;
      }
  - name: std::transform
    means: |
      template <class T, class S, class U, class F> U *transform(T *first, T *last, S *second, U *out, F f) {
        for (; first != last; ++first, ++second, ++out) { auto x = f(*first, *second); *out = x; }
        return out;
      }
  - name: std::count_if
    means: |
      template <class T, class F> long count_if(T *first, T *last, F f) {
        long count = 0;
        for (; first != last; ++first) if (f(*first)) count += 1;
        return count;
      }
  - name: "*std::${name}_element"
    variants: &extremes [{name: max, beats: ">"}, {name: min, beats: "<"}]
    requires: [last - first > 0]
    means: |
      template <class T> T best_value(T *first, T *last) {
        T best = *first;
        for (++first; first != last; ++first) if (*first ${beats} best) best = *first;
        return best;
      }
  - name: std::${name}_element
    variants: *extremes
    requires: [last - first > 0]
    means: |
      template <class T> T *best_place(T *first, T *last) {
        T best = *first;
        long at = 0;
        for (long i = 1; i < last - first; i++) if (first[i] ${beats} best) best = first[i], at = i;
        return first + at;
      }

  # <numeric>
  - name: std::iota
    means: template <class T, class X> void iota(T *first, T *last, X x) { for (; first != last; ++first, ++x) *first = x; }
  - name: std::accumulate
    means: |
      template <class T, class S> S accumulate(T *first, T *last, S sum) {
        for (; first != last; ++first) sum = sum + *first;
        return sum;
      }
  - name: std::accumulate
    means: |
      template <class T, class S, class F> S accumulate(T *first, T *last, S sum, F add) {
        for (; first != last; ++first) sum = add(sum, *first);
        return sum;
      }
  - name: std::inner_product
    means: |
      template <class T, class U, class S> S inner_product(T *first, T *last, U *second, S sum) {
        for (; first != last; ++first, ++second) sum = sum + *first * *second;
        return sum;
      }
  - name: std::inner_product
    means: |
      template <class T, class U, class S, class F, class G>
      S inner_product(T *first, T *last, U *second, S sum, F add, G term) {
        for (; first != last; ++first, ++second) sum = add(sum, term(*first, *second));
        return sum;
      }
  # With a sum of another type than its terms, the order would decide what is rounded or cut off.
  - name: std::reduce
    summation: open
    means: |
      template <class T> T reduce(T *first, T *last, T sum = 0) {
        for (; first != last; ++first) sum += *first;
        return sum;
      }
  - name: std::transform_reduce
    summation: open
    means: |
      template <class T> T transform_reduce(T *first, T *last, T *second, T sum) {
        for (; first != last; ++first, ++second) sum += *first * *second;
        return sum;
      }
  - name: std::transform_reduce
    summation: open
    means: |
      template <class T, class S, class P, class F> S transform_reduce(T *first, T *last, S sum, plus<P> add, F term) {
        static_assert(adds_as<S, plus<P>, decltype(term(*first))>);
        for (; first != last; ++first) sum = add(sum, term(*first));
        return sum;
      }
  - name: std::transform_reduce
    summation: open
    means: |
      template <class T, class U, class S, class P, class F>
      S transform_reduce(T *first, T *last, U *second, S sum, plus<P> add, F term) {
        static_assert(adds_as<S, plus<P>, decltype(term(*first, *second))>);
        for (; first != last; ++first, ++second) sum = add(sum, term(*first, *second));
        return sum;
      }

  # <cmath>. The overloads for `double` are the C library's own functions.
  - name: std::abs
    variants: [{T: double, c: fabs}, {T: float, c: fabsf}, {T: long, c: labs}, {T: long long, c: llabs}]
    means: inline ${T} magnitude(${T} x) { return ${c}(x); }
  - name: std::${name}
    variants: &unary [{name: fabs}, {name: sqrt}, {name: cbrt}, {name: exp}, {name: exp2}, {name: expm1}, {name: log},
                      {name: log2}, {name: log10}, {name: log1p}, {name: sin}, {name: cos}, {name: tan}, {name: asin},
                      {name: acos}, {name: atan}, {name: sinh}, {name: cosh}, {name: tanh}, {name: erf}, {name: erfc},
                      {name: floor}, {name: ceil}, {name: trunc}, {name: round}, {name: rint}]
    means: inline float apply(float x) { return ${name}f(x); }
  - name: std::${name}
    variants: *unary
    means: template <class T> double apply(T x) { return ${name}(x); }
  - name: std::${name}
    variants: &binary [{name: pow}, {name: atan2}, {name: hypot}, {name: fmin}, {name: fmax}, {name: fmod},
                       {name: copysign}]
    means: inline float apply(float x, float y) { return ${name}f(x, y); }
  - name: std::${name}
    variants: *binary
    means: template <class T, class U> double apply(T x, U y) { return ${name}(x, y); }

testing:
  headers: [algorithm, array, cmath, deque, functional, iterator, limits, memory, numeric, queue, vector]
  exercises:
    - variants:
        - {declared: "std::vector<double> v(n + 1), w(n + 1), few(n % 2)"}
        - {declared: "std::array<double, 7> v, w, few"}
      arguments: long n, long k, double a, double *x, double *y, double *r
      before: |
        ${declared};
        std::copy_n(x, v.size(), v.begin());
        std::copy_n(y, w.size(), w.begin());
        const long i = k % v.size();
      uses:
        - r[0] = v[i]; r[1] = v.front(); r[2] = v.back(); w[i] = a;
        - r[0] = v.at(k);
        - r[0] = v.size(); r[1] = std::size(v); r[2] = few.empty();
        - r[0] = v.data()[i]; r[1] = v.begin()[i]; r[2] = v.cbegin()[i]; r[3] = v.end()[-1 - i]; r[4] = v.cend()[-1 - i];
        - r[0] = std::data(v)[i]; r[1] = std::begin(v)[i]; r[2] = std::cbegin(v)[i];
        - r[0] = std::end(v)[-1 - i]; r[1] = std::cend(v)[-1 - i];
        - "for (double &each : v) each *= a;"
        - w = v;
      after: |
        std::copy(v.begin(), v.end(), x);
        std::copy(w.begin(), w.end(), y);

    - arguments: long n, long k, double a, double *x, double *y, double *r
      before: |
        std::vector<double> v(x, x + n), w(y, y + n), other(y, y + n + k % 2);
        std::vector<std::vector<double>> rows(k, v), more(k, w);
        std::array<double, 5> five = {1, 2, 3, 4, 5};
      uses:
        - five.fill(a);
        - other = v;
        - more = rows;
        - v.swap(w); for (long i = 0; i < n; i++) v[i] += a;
        - std::swap(v, other); for (long i = 0; i < n; i++) v[i] += a;
        - std::vector<double> made(n); r[made.size()] = a; std::copy(made.begin(), made.end(), r);
        - std::vector<double> made(n, a); std::copy(made.begin(), made.end(), r);
        - std::vector<double> made(v); std::copy(made.begin(), made.end(), r);
        - std::vector<double> made(y, y + k); std::copy(made.begin(), made.end(), r);
      after: |
        for (auto *each : {&v, &w, &other}) x = std::copy(each->begin(), each->end(), x);
        for (auto &row : more) y = std::copy(row.begin(), row.end(), y);
        std::copy(five.begin(), five.end(), y);

    - variants:
        - {class: queue, seed: push, add: emplace, drop: pop}
        - {class: deque, seed: push_back, add: emplace_back, drop: pop_front}
      arguments: int n, int k, int *r
      before: &graph |
        std::vector<int> edges;
        for (int e = 0; e < 2 * n + 2; e++) edges.push_back((e / 2 * (k + 1) + e % 2 + 1) % (n + 1));
        const int *to = edges.data();
      uses:
        - |
          std::${class}<int> q;
          for (int v = 0; v <= n; v++) r[v] = -1;
          r[0] = 0;
          q.${seed}(0);
          while (!q.empty())
            for (long left = q.size(); left > 0; left--) {
              int u = q.front();
              q.${drop}();
              for (int e = 2 * u; e < 2 * u + 2; e++) if (r[to[e]] < 0) { r[to[e]] = r[u] + 1; q.${add}(to[e]); }
            }
    - arguments: int n, int k, int *r
      before: *graph
      uses:
        - |
          std::vector<int> now, next;
          now.reserve(n);
          for (int v = 0; v <= n; v++) r[v] = -1;
          r[0] = 0;
          now.push_back(0);
          while (!now.empty()) {
            for (int u : now)
              for (int e = 2 * u; e < 2 * u + 2; e++) if (r[to[e]] < 0) { r[to[e]] = r[u] + 1; next.emplace_back(to[e]); }
            now.swap(next);
            next.clear();
          }

    - variants: [{pointer: unique_ptr}, {pointer: shared_ptr}]
      arguments: double *x, double *r
      before: |
        std::${pointer}<double> number(new double(x[0]));
        std::${pointer}<std::array<double, 2>> pair(new std::array<double, 2>{x[1], x[2]});
      uses:
        - r[0] = *number; r[1] = number.get()[0]; r[2] = pair->back();
    - arguments: long k, double *x, double *r
      before: |
        std::unique_ptr<double[]> owned(new double[k + 2]);
        std::copy_n(x, k + 2, owned.get());
      uses: ["r[0] = owned[k];"]

    - variants: [{T: double}, {T: float}, {T: int}]
      arguments: ${T} *r, int *same
      before: |
        using Limits = std::numeric_limits<${T}>;
        const ${T} smallest = Limits::min(), step = Limits::epsilon();
      uses:
        - r[0] = Limits::max(); r[1] = Limits::lowest(); r[2] = Limits::infinity();
        - same[0] = Limits::min() == smallest; same[1] = Limits::epsilon() == step;

    - variants: [{T: double, S: double}, {T: int, S: long}]
      arguments: long n, long k, ${T} a, ${T} b, ${T} *x, ${T} *y, ${S} *r
      before: using T = ${T};
      uses:
        - r[0] = std::distance(x, x + n); r[1] = *std::next(x, n); r[2] = *std::prev(x + n + k, k);
        - r[0] = *std::next(x); r[1] = *std::prev(x + 2);
        - r[0] = std::min(a, b); r[1] = std::max(a, b); r[2] = std::clamp(x[0], T(-1), T(1));
        - std::fill(x, x + n, a);
        - r[0] = std::fill_n(x, n - 1, a) - x;
        - r[0] = std::copy(x, x + n, y) - y;
        - r[0] = std::copy_n(x, n - 1, y) - y;
        - std::copy(x + 3, x + 3 + n, x + k);
        - std::copy_n(x + 3, n, x + k);
        - r[0] = std::swap_ranges(x, x + n, y) - y;
        - std::for_each(x, x + n, [a](T &each) { each += a; });
        - T next = a; std::generate(x, x + n, [&next] { return next += 2; });
        - r[0] = std::transform(x, x + n, y, std::negate<T>()) - y;
        - r[0] = std::transform(x, x + n, y, r + 1, std::minus<T>()) - r;
        - r[0] = std::count_if(x, x + n, [a](T each) { return each > a; });
        - r[0] = *std::max_element(x, x + n); r[1] = *std::min_element(x, x + n);
        - r[0] = std::max_element(x, x + n) - x; r[1] = std::min_element(x, x + n) - x;
        - std::iota(x, x + n, a);
        - r[0] = std::accumulate(x, x + n, a); r[1] = std::accumulate(x, x + n, a, std::minus<>());
        - r[0] = std::inner_product(x, x + n, y, a);
        - r[0] = std::inner_product(x, x + n, y, a, std::minus<T>(), std::minus<>());
        - r[0] = std::reduce(x, x + n); r[1] = std::reduce(x, x + n, a); r[2] = std::transform_reduce(x, x + n, y, a);
        - r[0] = std::transform_reduce(x, x + n, a, std::plus<T>(), std::negate<T>());
        - r[0] = std::transform_reduce(x, x + n, y, a, std::plus<>(), std::minus<T>());
    - variants: [{T: double}, {T: ""}]
      arguments: long n, double *x, double *y, double *r
      uses:
        - std::transform(x, x + n, y, r, std::multiplies<${T}>()); std::transform(x, x + n, y, x, std::divides<${T}>());

    # Which operand is chosen shows only where the two are unordered, or are zeros of either sign.
    - arguments: long n, long k, double a, double *x, double *r
      before: |
        x[k] = NAN;
        const double nan = NAN, zero = 0.0, minus_zero = -0.0;
      uses:
        - r[0] = std::min(a, nan); r[1] = std::min(nan, a); r[2] = std::max(a, nan); r[3] = std::max(nan, a);
        - r[0] = 1 / std::min(zero, minus_zero); r[1] = 1 / std::max(zero, minus_zero); r[2] = std::clamp(nan, a, a + 1);
        - r[0] = *std::max_element(x, x + n); r[1] = std::min_element(x, x + n) - x;

    # The overloads for `double` have no entry, so an integer reaches the templates.
    - variants: [{T: float, R: float}, {T: int, R: double}]
      arguments: ${T} *x, ${R} *r
      before: const ${T} a = x[0], b = x[1];
      uses:
        - r[0] = std::fabs(a); r[1] = std::sqrt(a); r[2] = std::cbrt(a); r[3] = std::erf(a); r[4] = std::erfc(a);
        - r[0] = std::exp(a); r[1] = std::exp2(a); r[2] = std::expm1(a);
        - r[0] = std::log(a); r[1] = std::log2(a); r[2] = std::log10(a); r[3] = std::log1p(a);
        - r[0] = std::sin(a); r[1] = std::cos(a); r[2] = std::tan(a);
        - r[0] = std::asin(a); r[1] = std::acos(a); r[2] = std::atan(a);
        - r[0] = std::sinh(a); r[1] = std::cosh(a); r[2] = std::tanh(a);
        - r[0] = std::floor(a); r[1] = std::ceil(a); r[2] = std::trunc(a); r[3] = std::round(a); r[4] = std::rint(a);
        - r[0] = std::pow(a, b); r[1] = std::atan2(a, b); r[2] = std::hypot(a, b); r[3] = std::copysign(a, b);
        - r[0] = std::fmin(a, b); r[1] = std::fmax(a, b); r[2] = std::fmod(a, b);
