// Sweeps over graphs in the standard containers.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

using std::vector;
using Reals = vector<double>;

struct Arc { long to; float length; };
struct Page { double rank, next; vector<int> links; };
struct Cell { double value, fresh; vector<Cell *> around; };

void nested(const vector<vector<int>> &adj, int rounds, Reals &x, Reals &y)
{
    const int n = adj.size();
    for (int round = 0; round < rounds; round++) {
        for (int v = 0; v < n; v++) {
            double sum = 0;
            for (size_t k = 0; k < adj[v].size(); k++) sum += x[adj[v][k]] / (1 + adj[adj[v][k]].size());
            y[v] = 0.15 + 0.85 * sum;
        }
        std::swap(x, y);
    }
}

void pushed(const vector<vector<int>> &adj, int, Reals &x, Reals &y)
{
    double change;
    do {
        std::fill(y.begin(), y.end(), 0.1);
        for (size_t v = 0; v < adj.size(); v++) {
            if (adj[v].empty()) continue;
            const double share = 0.5 * x[v] / adj[v].size();
            for (int u : adj[v]) y[u] += share;
        }
        change = 0;
        for (size_t v = 0; v < x.size(); v++) change += std::fabs(x[v] - y[v]), x[v] = y[v];
    } while (change > 1e-7);
}

void side_by_side(const vector<vector<int>> &adj, const vector<Reals> &weights, int rounds, Reals &x, Reals &y)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < adj.size(); v++) {
            const vector<int> &row = adj[v];
            y[v] = 1;
            for (int k = 0; k < (int)row.size(); k++) y[v] += 0.1 * weights[v][k] * x[row[k]];
        }
        x = y;
    }
}

void of_pairs(const vector<vector<std::pair<int, double>>> &adj, int rounds, Reals &x, Reals &y)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < adj.size(); v++) {
            double sum = 0;
            for (auto edge : adj[v]) sum += edge.second * x[edge.first];
            for (const auto &[u, weight] : adj[v]) sum -= 0.5 * weight * x[u];
            for (auto [u, weight] : adj[v]) sum += 0.25 * weight * x[u];
            y[v] = 0.1 * sum;
        }
        for (size_t v = 0; v < adj.size(); v++) x[v] += y[v];
    }
}

void of_structs(const vector<vector<Arc>> &adj, int rounds, Reals &x, Reals &)
{
    for (int round = 0; round < rounds; round++)
        for (size_t v = 0; v < adj.size(); v++)
            for (vector<Arc>::const_iterator arc = adj[v].begin(); arc != adj[v].end(); ++arc) {
                if (arc->length > 0.9f) break;
                x[arc->to] = std::min(x[arc->to], x[v] + arc->length);
            }
}

void nodes(vector<Page> &pages, int rounds, Reals &, Reals &)
{
    for (int round = 0; round < rounds; round++) {
        for (Page &page : pages) {
            page.next = 0.1;
            for (int link : page.links) page.next += 0.1 * pages[link].rank;
        }
        for (Page &page : pages) page.rank = page.next;
    }
}

void pointing(vector<Cell> &cells, int rounds, Reals &, Reals &)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < cells.size(); v++) {
            double sum = cells[v].value;
            for (const Cell *other : cells[v].around) sum += other->value;
            cells[v].fresh = sum / (1 + cells[v].around.size());
        }
        for (Cell &cell : cells) cell.value = cell.fresh;
    }
}

void triangles(const vector<vector<int>> &adj, int, Reals &x, Reals &y)
{
    for (size_t v = 0; v < adj.size(); v++)
        for (int u : adj[v])
            for (int w : adj[u]) x[v] += y[w] + w;
}

void linked(const vector<std::list<int>> &adj, int rounds, Reals &x, Reals &y)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < adj.size(); v++) {
            y[v] = x[v];
            for (std::list<int>::const_iterator u = adj[v].begin(); u != adj[v].end(); u++) y[v] += x[*u];
            y[v] /= 1 + adj[v].size();
        }
        x = y;
    }
}

void sets(vector<std::set<int>> &adj, const vector<std::unordered_set<int>> &more, int rounds, Reals &x, Reals &y)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < adj.size(); v++) {
            y[v] = x[v];
            for (int u : adj[v]) y[v] += 0.1 * x[u];
            for (const int &u : more[v]) y[v] -= 0.05 * x[u];
        }
        x = y;
    }
}

void maps(const vector<std::map<int, double>> &adj, const vector<std::unordered_map<int, double>> &more, int rounds,
          Reals &x, Reals &y)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t v = 0; v < adj.size(); v++) {
            y[v] = x[v];
            for (auto at = adj[v].begin(); at != adj[v].end(); ++at) y[v] += 0.1 * at->second * x[at->first];
            for (const auto &entry : more[v]) y[v] -= 0.05 * entry.second * x[entry.first];
        }
        x = y;
    }
}

// Its lists are shorter than those of `adj` where they are not used.
void sometimes(const vector<vector<int>> &adj, const vector<Reals> &weights, int rounds, Reals &x, Reals &)
{
    for (int round = 0; round < rounds; round++)
        for (size_t v = 0; v < adj.size(); v++)
            for (size_t k = 0; k < adj[v].size(); k++)
                x[v] += 0.01 * x[adj[v][k]] * (v % 2 ? weights[v][k] : 1);
}

// `x` is one of the lists of weights.
void into_list(const vector<vector<int>> &adj, const vector<Reals> &weights, int rounds, const Reals &x, double *out)
{
    for (int round = 0; round < rounds; round++)
        for (size_t v = 0; v < adj.size(); v++)
            for (size_t k = 0; k < adj[v].size(); k++) *out += 1e-3 * weights[v][k] * x[adj[v][k]];
}

// A `long` that 32 bits do not hold.
void wide(const vector<vector<Arc>> &adj, int rounds, Reals &x, Reals &)
{
    for (int round = 0; round < rounds; round++)
        for (size_t v = 0; v < adj.size(); v++)
            for (const Arc &arc : adj[v]) x[v] += 0.01 * x[arc.to % 4] + arc.to / 4;
}

static unsigned state = 1;
static unsigned draw(unsigned limit) { return (state = state * 1664525u + 1013904223u) / 256 % limit; }

template <class Kernel> static void run(const char *name, unsigned n, Kernel kernel)
{
    Reals x(n), y(n);
    for (double &each : x) each = draw(100) / 50.0;
    std::printf("== %s\n0\n", name);
    kernel(x, y);
    for (double each : x) std::printf("%.12g\n", each);
}

int main()
{
    for (unsigned n : {0, 1, 7, 300}) {
        vector<vector<int>> adj(n);
        vector<Reals> weights(n), some(n);
        vector<vector<std::pair<int, double>>> pairs(n);
        vector<vector<Arc>> arcs(n), far(n);
        vector<Page> pages(n);
        vector<Cell> cells(n), strays(n);
        vector<std::list<int>> lists(n);
        vector<std::set<int>> set(n);
        vector<std::unordered_set<int>> hashed(n);
        vector<std::map<int, double>> map(n);
        vector<std::unordered_map<int, double>> table(n);
        Cell outsider{3, 0, {}};
        for (unsigned k = 0; k < 4 * n; k++) {
            const int v = draw(n) * draw(n) / n, u = draw(n);
            const double weight = draw(100) / 100.0;
            adj[v].push_back(u), weights[v].push_back(weight), pairs[v].emplace_back(u, weight);
            arcs[v].push_back({u, float(weight)}), far[v].push_back({(1L << 40) + u % 4, 0});
            pages[v].links.push_back(u), lists[v].push_back(u), set[v].insert(u), hashed[v].insert(u);
            cells[v].around.push_back(&cells[u]), strays[v].around.push_back(k ? &strays[u] : &outsider);
            strays[u].value = cells[u].value = map[v][u] = table[v][u] = weight;
            if (v % 2) some[v].push_back(weight);
        }
#define RUN(kernel, ...) run(#kernel, n, [&](Reals &x, Reals &y) { kernel(__VA_ARGS__, 7, x, y); })
        RUN(nested, adj), RUN(pushed, adj), RUN(side_by_side, adj, weights), RUN(of_pairs, pairs);
        RUN(of_structs, arcs), RUN(triangles, adj), RUN(linked, lists), RUN(sets, set, hashed), RUN(maps, map, table);
        RUN(sometimes, adj, some), RUN(wide, far), RUN(nodes, pages);
        for (const Page &page : pages) std::printf("%.12g\n", page.rank);
        RUN(pointing, cells);
        for (const Cell &cell : cells) std::printf("%.12g\n", cell.value);
        run("strays", n, [&](Reals &x, Reals &y) { pointing(strays, 7, x, y); });
        for (const Cell &cell : strays) std::printf("%.12g\n", cell.value);
        run("into_list", n, [&](Reals &x, Reals &) {
            auto row = std::find_if(weights.begin(), weights.end(), [](Reals &each) { return !each.empty(); });
            if (row != weights.end()) into_list(adj, weights, 7, x, row->data()), x[0] = row->front();
        });
    }
}
