# The containers of the C++ standard library that serve as the lists of a graph, and its pairs of iterators.
format: 1
library: std-lists
language: c++
lists:
  structures: {std::list: "", std::set: "", std::map: "", std::unordered_set: "", std::unordered_map: ""}
  iterators:
    - std::_List_iterator
    - std::_List_const_iterator
    - std::_Rb_tree_iterator
    - std::_Rb_tree_const_iterator
    - std::__detail::_Node_iterator
    - std::__detail::_Node_const_iterator
  ranges: [std::pair]
  reads:
    - std::list::begin
    - std::list::end
    - std::list::size
    - std::list::empty
    - std::set::begin
    - std::set::end
    - std::set::size
    - std::set::empty
    - std::map::begin
    - std::map::end
    - std::map::size
    - std::map::empty
    - std::unordered_set::begin
    - std::unordered_set::end
    - std::unordered_set::size
    - std::unordered_set::empty
    - std::unordered_map::begin
    - std::unordered_map::end
    - std::unordered_map::size
    - std::unordered_map::empty
  wraps: [std::make_pair]
  ties: [std::tie]

testing:
  headers: [list, map, set, tuple, unordered_map, unordered_set, vector]
  prelude: |
    inline void add(std::list<int> &row, int u, double) { row.push_front(u); }
    template <class S> auto add(S &row, int u, double) -> decltype(void(row.insert(u))) { row.insert(u); }
    template <class M> auto add(M &row, int u, double w) -> decltype(void(row[u])) { row[u] = w; }
    template <class L> std::vector<L> made(long n, const double *x) {
      std::vector<L> rows(n);
      for (long k = 0; k < n * n; k++)
        if (x[k] > 0.5) add(rows[k % n], k / n, x[k]);
      return rows;
    }
  exercises:
    - variants:
        - {L: "std::list<int>", term: "x[*at]"}
        - {L: "std::set<int>", term: "x[*at]"}
        - {L: "std::unordered_set<int>", term: "x[*at]"}
        - {L: "std::map<int, double>", term: "at->second * x[at->first]"}
        - {L: "std::unordered_map<int, double>", term: "at->second * x[(*at).first]"}
      arguments: long n, const double *x, double *r
      before: |
        std::vector<${L}> rows = made<${L}>(n, x);
        const std::vector<${L}> &same = rows;
      uses:
        - |
          for (long v = 0; v < n; v++)
            for (auto at = rows[v].begin(); at != rows[v].end(); ++at) r[v] = r[v] / 2 + ${term} + rows[v].size();
        - |
          for (long v = 0; v < n; v++)
            if (!same[v].empty())
              for (auto at = same[v].begin(); at != same[v].end(); at++) r[v] = r[v] / 2 + ${term};
    - arguments: long n, const double *x, double *r
      before: |
        std::vector<std::list<int>> rows = made<std::list<int>>(n, x);
        std::list<int>::iterator at, last;
      uses:
        - |
          for (long v = 0; v < n; v++)
            for (std::tie(at, last) = std::make_pair(rows[v].begin(), rows[v].end()); at != last; ++at) r[v] += x[*at];
