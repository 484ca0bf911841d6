// Searches whose queues are containers of the standard library.
#include <algorithm>
#include <deque>
#include <limits>
#include <queue>
#include <vector>

#include "graphs.h"

struct Network {
    std::vector<long> offsets;
    std::vector<int> targets;
    int size() const { return (int)offsets.size() - 1; }
};

void with_queue(const Network &g, int source, std::vector<int> &dist)
{
    std::queue<int> pending;
    std::fill(dist.begin(), dist.end(), -1);
    dist[source] = 0;
    pending.push(source);
    while (!pending.empty()) {
        const int u = pending.front();
        pending.pop();
        for (long e = g.offsets[u]; e < g.offsets[u + 1]; ++e) {
            const int v = g.targets[e];
            if (dist[v] == -1) {
                dist[v] = dist[u] + 1;
                pending.push(v);
            }
        }
    }
}

std::vector<int> returned(const Network &g, int source)
{
    const int far = std::numeric_limits<int>::max();
    std::vector<int> dist(g.size(), far);
    std::deque<int> pending;
    pending.push_back(source);
    dist[source] = 0;
    while (pending.size() > 0) {
        int u = pending.front();
        pending.pop_front();
        for (long e = g.offsets[u]; e != g.offsets[u + 1]; ++e)
            if (dist[g.targets[e]] == far) {
                dist[g.targets[e]] = dist[u] + 1;
                pending.emplace_back(g.targets[e]);
            }
    }
    return dist;
}

int counted_levels(const Network &g, int source, long &total)
{
    std::vector<char> seen(g.size(), 0);
    std::queue<int> q;
    int depth = 0;
    long sum = 0;
    seen[source] = 1;
    q.emplace(source);
    for (; !q.empty(); ++depth)
        for (int left = q.size(); left--;) {
            int u = q.front();
            q.pop();
            sum += depth;
            for (long e = g.offsets[u]; e < g.offsets[u + 1]; ++e)
                if (!seen[g.targets[e]]) {
                    seen[g.targets[e]] = 1;
                    q.push(g.targets[e]);
                }
        }
    total = sum;
    return depth;
}

int growing_vector(const Network &g, int source, int *level)
{
    std::vector<int> order;
    order.reserve(g.size());
    std::fill_n(level, g.size(), -1);
    level[source] = 0;
    order.push_back(source);
    size_t k = 0;
    for (; k < order.size(); k++) {
        int u = order[k];
        for (long e = g.offsets[u]; e < g.offsets[u + 1]; ++e)
            if (level[g.targets[e]] < 0) {
                level[g.targets[e]] = level[u] + 1;
                order.push_back(g.targets[e]);
            }
    }
    return (int)k;
}

int two_vectors(const Network &g, int source, int *level)
{
    std::vector<int> frontier, next;
    int depth = 0;
    std::fill_n(level, g.size(), -1);
    level[source] = 0;
    frontier.push_back(source);
    while (!frontier.empty()) {
        ++depth;
        for (int u : frontier)
            for (long e = g.offsets[u]; e < g.offsets[u + 1]; ++e)
                if (level[g.targets[e]] < 0) {
                    level[g.targets[e]] = depth;
                    next.push_back(g.targets[e]);
                }
        frontier.swap(next);
        next.clear();
    }
    return depth;
}

int vector_per_level(const Network &g, int source, int *level)
{
    std::fill_n(level, g.size(), -1);
    level[source] = 0;
    std::vector<int> frontier(1, source);
    int depth = 1;
    for (; !frontier.empty(); depth++) {
        std::vector<int> next;
        for (size_t i = 0; i < frontier.size(); i++)
            for (long e = g.offsets[frontier[i]]; e < g.offsets[frontier[i] + 1]; ++e) {
                const int v = g.targets[e];
                if (level[v] >= 0)
                    continue;
                level[v] = depth;
                next.push_back(v);
            }
        std::swap(frontier, next);
    }
    return depth;
}

void assigned_vector(const Network &g, int source, int *level)
{
    std::fill_n(level, g.size(), -1);
    std::vector<int> frontier;
    level[source] = 0;
    frontier.push_back(source);
    while (frontier.size()) {
        std::vector<int> next;
        for (const int &u : frontier)
            for (long e = g.offsets[u]; e < g.offsets[u + 1]; ++e)
                if (level[g.targets[e]] < 0) {
                    level[g.targets[e]] = level[u] + 1;
                    next.push_back(g.targets[e]);
                }
        frontier = next;
    }
}

std::vector<int> over_lists(const std::vector<std::vector<int>> &adjacent, int source)
{
    std::vector<int> dist(adjacent.size(), -1);
    std::queue<int> q;
    dist[source] = 0;
    q.push(source);
    while (!q.empty()) {
        int u = q.front();
        q.pop();
        for (int v : adjacent[u])
            if (dist[v] < 0) {
                dist[v] = dist[u] + 1;
                q.push(v);
            }
    }
    return dist;
}

#include "run_containers.h"
