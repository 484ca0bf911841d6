#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <stack>
#include <vector>

#include "harness.h"

struct Vec {
    double x, y;
    Vec() : x(0), y(0) {}
    Vec(double x_, double y_) : x(x_), y(y_) {}
    Vec operator-(const Vec &other) const { return Vec(x - other.x, y - other.y); }
    double norm() const { return std::sqrt(x * x + y * y); }
};

struct Vantage {
    Vec point;
    double radius = 0;
    int id = 0;
    Vantage *inside = nullptr, *outside = nullptr;

    void search(const Vec &q, double &tau, int &best) const
    {
        const double d = (point - q).norm();
        if (d < tau)
            tau = d, best = id;
        if (d < radius) {
            if (inside) inside->search(q, tau, best);
            if (outside && d + tau >= radius) outside->search(q, tau, best);
        } else {
            if (outside) outside->search(q, tau, best);
            if (inside && d - tau <= radius) inside->search(q, tau, best);
        }
    }
};

void methods(const Vantage &root, const std::vector<Vec> &queries, std::vector<int> &ids)
{
    for (std::size_t i = 0; i < queries.size(); ++i) {
        double tau = std::numeric_limits<double>::max();
        ids[i] = -1;
        root.search(queries[i], tau, ids[i]);
    }
}

struct Interval { double low, high, most; int left, right; };
struct Probe { std::array<double, 2> range; long overlaps; };

class Intervals {
public:
    explicit Intervals(int n) : nodes_(n)
    {
        for (int i = 0; i < n; i++)
            nodes_[i].low = (double)i / n, nodes_[i].high = nodes_[i].low + 8 * coordinate() / n;
        root_ = link(0, n);
    }

    void private_members(std::vector<Probe> &probes) const
    {
        for (Probe &p : probes)
            p.overlaps = count(root_, p.range[0], p.range[1]);
    }

    void vector_as_stack(std::vector<Probe> &probes) const
    {
        for (Probe &p : probes) {
            std::vector<int> todo;
            long count = 0;
            todo.push_back(root_);
            while (!todo.empty()) {
                const Interval &node = nodes_[todo.back()];
                todo.pop_back();
                if (node.most < p.range[0]) continue;
                count += 2 * (node.low <= p.range[1] && p.range[0] <= node.high);
                if (node.left >= 0) todo.push_back(node.left);
                if (node.right >= 0 && node.low <= p.range[1]) todo.push_back(node.right);
            }
            p.overlaps = count;
        }
    }

private:
    long count(int at, double low, double high) const
    {
        if (at < 0 || nodes_[at].most < low) return 0;
        const Interval &node = nodes_[at];
        long found = count(node.left, low, high);
        if (node.low > high) return found;
        return found + (std::max(low, node.low) <= std::min(high, node.high)) + count(node.right, low, high);
    }

    int link(int first, int last)
    {
        if (first == last) return -1;
        const int at = (first + last) / 2;
        Interval &node = nodes_[at];
        node.left = link(first, at), node.right = link(at + 1, last);
        node.most = std::max({node.high, node.left < 0 ? 0 : nodes_[node.left].most, node.right < 0 ? 0 : nodes_[node.right].most});
        return at;
    }

    std::vector<Interval> nodes_;
    int root_;
};

struct Owner {
    double key;
    std::unique_ptr<Owner> left, right;
    std::vector<float> weights;
};

template <class Real> Real weigh(const Owner *node, Real low, Real high)
{
    if (!node) return 0;
    Real sum = low < node->key ? weigh(node->left.get(), low, high) : 0;
    if (low <= node->key && node->key <= high)
        for (float weight : node->weights) sum += weight;
    if (node->key < high) sum += weigh(node->right.get(), low, high);
    return sum;
}

void owning_pointers(const std::unique_ptr<Owner> &root, const std::vector<Probe> &probes, double *sums)
{
    for (std::size_t i = 0; i != probes.size(); i++)
        sums[i] = weigh(root.get(), probes[i].range[0], probes[i].range[1]);
}

static std::unique_ptr<Owner> own(int first, int last)
{
    if (first == last) return nullptr;
    const int at = (first + last) / 2;
    return std::unique_ptr<Owner>(new Owner{(double)at / POINTS, own(first, at), own(at + 1, last), std::vector<float>(at % 4, at)});
}

static Vantage *arrange(Vantage *first, Vantage *last)
{
    if (first == last) return nullptr;
    Vantage *middle = first + 1 + (last - first - 1) / 2;
    const Vec from = first->point;
    std::sort(first + 1, last, [&](const Vantage &a, const Vantage &b) { return (a.point - from).norm() < (b.point - from).norm(); });
    if (middle != last) first->radius = (middle->point - from).norm();
    first->inside = arrange(first + 1, middle), first->outside = arrange(middle, last);
    return first;
}

int main()
{
    std::vector<Vantage> nodes(POINTS);
    std::vector<Vec> queries(QUERIES);
    std::vector<Probe> probes(QUERIES);
    std::vector<int> ids(QUERIES);
    std::vector<double> sums(QUERIES);
    for (Vantage &each : nodes) each.point.x = coordinate(), each.point.y = coordinate(), each.id = below(1000);
    for (Vec &each : queries) each.x = coordinate(), each.y = coordinate();
    for (Probe &each : probes) each.range[1] = (each.range[0] = coordinate()) + 16 * coordinate() / POINTS;
    const Vantage *root = arrange(nodes.data(), nodes.data() + POINTS);
    const Intervals intervals(POINTS);
    const std::unique_ptr<Owner> owner = own(0, POINTS);

    RUN("methods", methods(*root, queries, ids));
    SHOW(QUERIES, ids[at]);
    RUN("Intervals::private_members", intervals.private_members(probes));
    SHOW(QUERIES, probes[at].overlaps);
    RUN("Intervals::vector_as_stack", intervals.vector_as_stack(probes));
    SHOW(QUERIES, probes[at].overlaps);
    RUN("owning_pointers", owning_pointers(owner, probes, sums.data()));
    SHOW(QUERIES, sums[at]);
}
