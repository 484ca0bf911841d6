// Sweeps over Boost graphs, in the ways that programs spell them.
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/iteration_macros.hpp>
#include <cmath>
#include <cstdio>
#include <tuple>
#include <vector>

using namespace boost;
using Reals = std::vector<double>;

struct Town { double heat, spare; int label; };
struct Road { double width; float toll; };

using Directed = adjacency_list<vecS, vecS, directedS, Town, Road>;
using Both = adjacency_list<listS, vecS, bidirectionalS, Town, Road>;
using Plain = adjacency_list<setS, vecS, undirectedS, property<vertex_distance_t, double>, property<edge_weight_t, double>>;
using Packed = compressed_sparse_row_graph<directedS, Town, Road>;

void tied(const Directed &g, int rounds, Reals &x, Reals &y)
{
    graph_traits<Directed>::vertex_iterator v, v_end;
    graph_traits<Directed>::out_edge_iterator e, e_end;
    for (int round = 0; round < rounds; round++) {
        for (tie(v, v_end) = vertices(g); v != v_end; ++v) {
            double sum = g[*v].heat, total = 1;
            for (tie(e, e_end) = out_edges(*v, g); e != e_end; e++) {
                sum += g[*e].width * x[target(*e, g)];
                total += g[*e].width;
            }
            y[*v] = sum / total;
        }
        for (std::tie(v, v_end) = vertices(g); v != v_end; ++v) x[*v] = y[*v];
    }
}

void pairs(const Directed &g, int rounds, Reals &x, Reals &y)
{
    typedef graph_traits<Directed>::vertex_iterator Iterator;
    std::pair<Iterator, Iterator> all;
    for (int round = 0; round < rounds; round++) {
        for (all = vertices(g); all.first != all.second; ++all.first) {
            const graph_traits<Directed>::vertex_descriptor v = *all.first;
            auto range = adjacent_vertices(v, g);
            double sum = 0;
            for (auto u = range.first; u != range.second; ++u) sum += x[*u];
            y[v] = sum / (1 + out_degree(v, g));
        }
        x.swap(y);
    }
}

void pulled(const Both &g, int rounds, Reals &x, Reals &y)
{
    const size_t n = num_vertices(g);
    for (int round = 0; round < rounds; round++) {
        for (auto v : make_iterator_range(vertices(g))) {
            double sum = 0;
            for (const auto &e : make_iterator_range(in_edges(v, g))) sum += x[source(e, g)] / out_degree(source(e, g), g);
            for (auto u : make_iterator_range(inv_adjacent_vertices(v, g))) sum -= 0.01 * x[u];
            y[v] = 0.15 / n + 0.85 * sum + 0.001 * (in_degree(v, g) + degree(v, g)) / (1 + num_edges(g));
        }
        for (size_t v = 0; v < n; v++) x[v] = y[v];
    }
}

void macros(Both &g, int rounds, Reals &, Reals &)
{
    for (int round = 0; round < rounds; round++) {
        BGL_FORALL_VERTICES(v, g, Both) {
            g[v].spare = g[v].heat;
            BGL_FORALL_OUTEDGES(v, e, g, Both) {
                g[v].spare += 0.01 * g[e].toll * (g[target(e, g)].heat - g[v].heat);
            }
        }
        BGL_FORALL_VERTICES(v, g, Both) g[v].heat = g[v].spare;
    }
}

void interior(Plain &g, int rounds, Reals &x, Reals &)
{
    auto weight = get(edge_weight, g);
    property_map<Plain, vertex_distance_t>::type distance = get(vertex_distance, g);
    auto index = get(vertex_index, g);
    for (int round = 0; round < rounds; round++)
        for (unsigned v = 0; v < num_vertices(g); v++) {
            graph_traits<Plain>::out_edge_iterator e, last;
            tie(e, last) = out_edges(v, g);
            while (e != last) {
                const double length = get(distance, target(*e, g)) + weight[*e] + 0.5 * get(edge_weight, g, *e);
                if (length < distance[v]) put(distance, v, length);
                ++e;
            }
            x[index[v]] += distance[v] * get(vertex_index, g, v);
        }
}

void all_edges(const Plain &g, int rounds, Reals &x, Reals &y)
{
    graph_traits<Plain>::edge_iterator e, last;
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < x.size(); v++) y[v] = x[v];
        for (tie(e, last) = edges(g); e != last; ++e) {
            const double flow = 0.01 * get(edge_weight, g)[*e] * (x[source(*e, g)] - x[target(*e, g)]);
            y[source(*e, g)] -= flow;
            y[target(*e, g)] += flow;
        }
        for (size_t v = 0; v < x.size(); v++) x[v] = y[v];
    }
}

void converged(const Directed &g, int, Reals &x, Reals &y)
{
    double change = 1;
    while (change > 1e-6) {
        for (auto v : make_iterator_range(vertices(g))) y[v] = 0.1;
        for (auto e : make_iterator_range(edges(g)))
            y[target(e, g)] += 0.5 * x[source(e, g)] / out_degree(source(e, g), g) + get(&Road::toll, g, e);
        change = 0;
        for (auto v : make_iterator_range(vertices(g))) change += std::fabs(x[v] - y[v]), x[v] = y[v];
    }
}

void labels(Directed &g, int, Reals &, Reals &)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (auto [v, end] = vertices(g); v != end; ++v) {
            Town &town = g[*v];
            for (auto [u, last] = adjacent_vertices(*v, g); u != last; ++u)
                if (g[*u].label < town.label) town.label = g[*u].label, changed = true;
        }
    }
}

void packed(const Packed &g, int rounds, Reals &x, Reals &y)
{
    for (int round = 0; round < rounds; round++) {
        for (auto v : make_iterator_range(vertices(g))) {
            y[v] = g[v].heat;
            for (auto e : make_iterator_range(out_edges(v, g))) y[v] += 0.1 * g[e].width * x[target(e, g)];
        }
        for (auto v : make_iterator_range(vertices(g))) x[v] = y[v];
    }
}

static double around(graph_traits<Directed>::vertex_descriptor v, const Directed &g, const Reals &x)
{
    double sum = 0;
    for (auto p = out_edges(v, g); p.first != p.second; ++p.first) {
        const Road &road = g[*p.first];
        if (road.toll > 0.3f) continue;
        sum += road.width * x[target(*p.first, g)];
    }
    return sum;
}

class Model {
public:
    explicit Model(const Directed &g) : graph(g) {}
    void member(int rounds, Reals &x, Reals &y) const;

private:
    Directed graph;
};

void Model::member(int rounds, Reals &x, Reals &y) const
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < num_vertices(graph); v++)
            if (v % 3) y[v] = 0.1 * around(v, graph, x);
        for (size_t v = 0; v < x.size(); v++) x[v] += y[v];
    }
}

void hoisted(Both &g, int rounds, Reals &x, Reals &y)
{
    auto [first, last] = vertices(g);
    auto all = vertices(g);
    auto next = make_iterator_property_map(y.begin(), get(vertex_index, g));
    auto inflow = [&](size_t v) {
        double sum = 0;
        BGL_FORALL_INEDGES(v, e, g, Both) sum += g[e].width * x[source(e, g)];
        return sum;
    };
    for (int round = 0; round < rounds; round++) {
        auto heat = get(&Town::heat, g);
        for (auto v = first; v != last; ++v) put(next, *v, 0.1 * inflow(*v) + heat[*v]);
        for (auto v = all.first; v != all.second; ++v) put(&Town::heat, g, *v, x[*v] = next[*v]);
    }
}

// One property under two names: a copy of each would lose the other's stores.
void two_names(Directed &g, int rounds, Reals &, Reals &)
{
    for (int round = 0; round < rounds; round++)
        for (auto v : make_iterator_range(vertices(g)))
            for (auto u : make_iterator_range(adjacent_vertices(v, g))) g[v].heat += 0.01 * get(&Town::heat, g, u);
}

// `out` is the width of an edge.
void into_edge(const Directed &g, int rounds, const Reals &x, double *out)
{
    for (int round = 0; round < rounds; round++)
        for (auto v : make_iterator_range(vertices(g)))
            for (auto e : make_iterator_range(out_edges(v, g))) *out += 1e-4 * g[e].width * x[target(e, g)];
}

void edge_stores(Directed &g, int rounds, Reals &x, Reals &)
{
    for (int round = 0; round < rounds; round++)
        for (auto v : make_iterator_range(vertices(g)))
            for (auto e : make_iterator_range(out_edges(v, g))) x[v] += g[e].width *= 0.5;
}

void skipping(const Both &g, int rounds, Reals &x, Reals &)
{
    graph_traits<Both>::adjacency_iterator u, last;
    for (int round = 0; round < rounds; round++)
        for (auto v : make_iterator_range(vertices(g)))
            for (tie(u, last) = adjacent_vertices(v, g); u != last; ++u) {
                x[v] += 0.01 * x[*u];
                if (x[*u] > 1 && ++u == last) break;
            }
}

static unsigned state = 1;
static unsigned draw(unsigned limit) { return (state = state * 1664525u + 1013904223u) / 256 % limit; }

template <class Graph> static void show(const Graph &g)
{
    for (size_t v = 0; v < num_vertices(g); v++) std::printf("%.12g %.12g %d\n", g[v].heat, g[v].spare, g[v].label);
}

static void show(const Plain &g)
{
    for (size_t v = 0; v < num_vertices(g); v++) std::printf("%.12g\n", get(vertex_distance, g, v));
}

template <class Graph, class Kernel> static void run(const char *name, Graph g, Kernel kernel)
{
    Reals x(num_vertices(g)), y(x.size());
    for (double &each : x) each = draw(100) / 50.0;
    std::printf("== %s\n0\n", name);
    kernel(g, 7, x, y);
    for (double each : x) std::printf("%.12g\n", each);
    show(g);
}

int main()
{
    for (unsigned n : {0, 1, 7, 300}) {
        Directed directed(n);
        Both both(n);
        Plain plain(n);
        std::vector<std::pair<unsigned, unsigned>> ends;
        std::vector<Road> roads;
        for (unsigned k = 0; k < 4 * n; k++) {
            const unsigned u = draw(n) * draw(n) / n, v = draw(n);
            ends.emplace_back(u, v);
            roads.push_back(Road{draw(100) / 100.0, draw(100) / 100.0f});
            add_edge(u, v, roads.back(), directed);
            add_edge(u, v, roads.back(), both);
            add_edge(u, v, roads.back().width, plain);
        }
        Packed rows(edges_are_unsorted_multi_pass, ends.begin(), ends.end(), roads.begin(), n);
        for (unsigned v = 0; v < n; v++) {
            rows[v] = both[v] = directed[v] = Town{draw(100) / 10.0, 0, int(draw(1000))};
            put(vertex_distance, plain, v, draw(100));
        }
#define RUN(kernel, graph) run(#kernel, graph, kernel)
        RUN(tied, directed), RUN(pairs, directed), RUN(pulled, both), RUN(macros, both), RUN(interior, plain);
        RUN(all_edges, plain), RUN(converged, directed), RUN(labels, directed), RUN(packed, rows);
        RUN(hoisted, both), RUN(two_names, directed), RUN(edge_stores, directed), RUN(skipping, both);
        run("Model::member", directed, [](Directed &g, int rounds, Reals &x, Reals &y) { Model(g).member(rounds, x, y); });
        run("into_edge", directed, [n](Directed &g, int rounds, Reals &x, Reals &) {
            if (n) {
                double &width = g[*edges(g).first].width;
                into_edge(g, rounds, x, &width);
                x[0] = width;
            }
        });
    }
}
