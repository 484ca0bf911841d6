# The Boost Graph Library: graphs whose vertices are numbered from 0, and their property maps.
format: 1
library: boost-graph
language: c++
include_prefixes: [boost/]
lists:
  structures:
    boost::adjacency_list: ::boost::num_vertices({})
    boost::compressed_sparse_row_graph: ::boost::num_vertices({})
    boost::vec_adj_list_vertex_property_map: ::boost::num_vertices(*{}.m_g)
    boost::vec_adj_list_vertex_all_properties_map: ::boost::num_vertices(*{}.m_g)
    boost::adj_list_edge_property_map: ""
    boost::adj_list_edge_all_properties_map: ""
  arrays: [boost::iterator_property_map]
  identities:
    - boost::vertex
    - boost::vertex_index_t
    - boost::vec_adj_list_vertex_id_map
    - boost::typed_identity_property_map
  counters: [boost::range_detail::integer_iterator, boost::iterators::counting_iterator]
  iterators:
    - boost::detail::out_edge_iter
    - boost::detail::in_edge_iter
    - boost::adjacency_iterator
    - boost::inv_adjacency_iterator
    - boost::detail::adj_list_edge_iterator
    - boost::detail::undirected_edge_iter
    - boost::detail::csr_out_edge_iterator
    - boost::detail::csr_in_edge_iterator
    - boost::detail::csr_edge_iterator
  descriptors: [boost::detail::edge_desc_impl, boost::detail::csr_edge_descriptor]
  ranges: [boost::iterator_range]
  reads:
    - boost::num_vertices
    - boost::num_edges
    - boost::out_edges
    - boost::in_edges
    - boost::edges
    - boost::adjacent_vertices
    - boost::inv_adjacent_vertices
    - boost::source
    - boost::target
    - boost::out_degree
    - boost::in_degree
    - boost::degree
  refers:
    - boost::get
    - boost::adjacency_list::operator[]
    - boost::detail::indexed_vertex_properties::operator[]
    - boost::compressed_sparse_row_graph::operator[]
    - boost::vec_adj_list_vertex_property_map::operator[]
    - boost::vec_adj_list_vertex_all_properties_map::operator[]
    - boost::adj_list_edge_property_map::operator[]
    - boost::adj_list_edge_all_properties_map::operator[]
    - boost::vec_adj_list_vertex_id_map::operator[]
    - boost::typed_identity_property_map::operator[]
    - boost::iterator_property_map::operator[]
  subscripts: [boost::get]
  assigns: {boost::put: boost::get}
  counts: {boost::vertices: boost::num_vertices}
  wraps: [boost::make_iterator_range]
  ties: [boost::tuples::tie]

testing:
  headers: [boost/graph/adjacency_list.hpp, boost/graph/compressed_sparse_row_graph.hpp]
  prelude: |
    using namespace boost;
    struct Site { double x, y; };
    struct Link { double w; };
    using Directed = adjacency_list<vecS, vecS, directedS, Site, Link>;
    using Both = adjacency_list<listS, vecS, bidirectionalS, Site, Link>;
    using Undirected = adjacency_list<vecS, vecS, undirectedS, Site, Link>;
    using Rows = compressed_sparse_row_graph<bidirectionalS, Site, Link>;
    using Ends = std::vector<std::pair<long, long>>;
    template <class G> G linked(G *, const Ends &ends, const std::vector<Link> &links, long n) {
      return G(ends.begin(), ends.end(), links.begin(), n);
    }
    inline Rows linked(Rows *, const Ends &ends, const std::vector<Link> &links, long n) {
      return Rows(edges_are_unsorted_multi_pass, ends.begin(), ends.end(), links.begin(), n);
    }
    template <class G> G made(long n, const double *x) {
      Ends ends;
      std::vector<Link> links;
      for (long k = 0; k < n * n; k++)
        if (x[k] > 0.5) ends.emplace_back(k % n, k / n), links.push_back(Link{x[k]});
      G g = linked((G *)0, ends, links, n);
      for (long v = 0; v < n; v++) g[v] = Site{x[v], x[n + v]};
      return g;
    }
  exercises:
    - variants: [{G: Directed}, {G: Rows}]
      arguments: &arguments long n, const double *x, double *r
      before: ${G} g = made<${G}>(n, x);
      uses:
        - |
          for (auto v : make_iterator_range(vertices(g)))
            for (auto e : make_iterator_range(out_edges(v, g)))
              r[v] = r[v] / 2 + g[e].w * g[target(e, g)].x + out_degree(v, g) + source(e, g);
        - |
          for (auto e : make_iterator_range(edges(g)))
            r[target(e, g)] = r[target(e, g)] / 2 + get(&Link::w, g, e) * x[source(e, g)] + num_edges(g);
        - |
          for (size_t v = 0; v < num_vertices(g); v++)
            for (auto u : make_iterator_range(adjacent_vertices(v, g))) g[v].y = g[v].y / 2 + g[u].x;
        - for (size_t v = 0; v < num_vertices(g); v++) put(&Site::y, g, v, 2 * get(&Site::x, g, v));
      after: &after for (long v = 0; v < n; v++) r[n + v] = g[v].x + 3 * g[v].y;
    - variants: [{G: Both}, {G: Rows}]
      arguments: *arguments
      before: |
        ${G} g = made<${G}>(n, x);
        graph_traits<${G}>::in_edge_iterator e, last;
      uses:
        - |
          for (size_t v = 0; v < num_vertices(g); v++)
            for (tie(e, last) = in_edges(v, g); e != last; ++e) r[v] = r[v] / 2 + g[*e].w * in_degree(source(*e, g), g);
    - variants: [{G: Both}, {G: Undirected}]
      arguments: *arguments
      before: |
        ${G} g = made<${G}>(n, x);
        auto weight = get(&Link::w, g);
        auto links = get(edge_bundle, g);
        auto y = get(&Site::y, g);
        auto index = get(vertex_index, g);
        auto sites = get(vertex_all, g);
        auto all = get(edge_all, g);
        typed_identity_property_map<size_t> same;
        auto results = make_iterator_property_map(r, index);
      uses:
        - |
          for (auto e : make_iterator_range(edges(g)))
            put(y, source(e, g), y[source(e, g)] / 2 + weight[e] * links[e].w * get(y, target(e, g)) + all[e].w);
        - |
          for (auto v : make_iterator_range(vertices(g)))
            for (auto u : make_iterator_range(inv_adjacent_vertices(v, g)))
              r[index[v]] = r[same[v]] / 2 + sites[u].x * degree(u, g) + get(vertex_index, g, u);
        - |
          for (long v = 0; v < n; v++)
            for (auto u : make_iterator_range(adjacent_vertices(vertex(v, g), g)))
              put(results, v, results[v] / 2 + get(results, u));
      after: *after
