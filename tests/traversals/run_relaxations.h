#define FILL(array, count, value) for (int i = 0; i < (count); i++) (array)[i] = (value)

/* Sections whose names end in `_kept` have inputs on which the loop must run as written. */
static void run(int shape)
{
    graph g = make_graph(shape, shape == UNDIRECTED || shape == ISLANDS);
    const int n = g.n, m = g.ptr[n], is_small = n < 1000;
    int *a = NEW(int, n), *from = NEW(int, m);
    unsigned *cost = NEW(unsigned, m), *hops = NEW(unsigned, n);
    long *wide = NEW(long, n);
    double *length = NEW(double, m), *dist = NEW(double, n);
    float *narrow = NEW(float, m), *near = NEW(float, n);
    edge *edges = NEW(edge, m);
    for (int u = 0; u < n; u++)
        for (int e = g.ptr[u]; e < g.ptr[u + 1]; e++) {
            from[e] = u, cost[e] = (unsigned)random_below(100);
            narrow[e] = (float)(length[e] = cost[e] / 7.0);
            /* Some are negative, but no cycle is. */
            edges[e] = (edge){u, g.adj[e], (int)cost[e] + u % 50 - g.adj[e] % 50};
        }

    KERNEL(propagate), propagate(&g, a), DIGEST(a, n);
    FILL(a, n, random_below(1 << 20) - 5000);
    KERNEL(propagate_best), propagate_best(n, g.ptr, g.adj, a), DIGEST(a, n);
    FILL(hops, n, 4000000000u - (unsigned)i);
    KERNEL(both_ways), both_ways(m, from, g.adj, hops), DIGEST(hops, n);
    FILL(wide, n, (long)random_below(n) << 32);
    KERNEL(smaller_of_both), smaller_of_both(&g, wide), DIGEST(wide, n);
    KERNEL(bellman_ford), printf("%d\n", bellman_ford(n, m, edges, 0, a)), DIGEST(a, n);
    KERNEL(shortest), shortest(&g, length, 0, dist), DIGEST(dist, n);
    FILL(near, n, i == n - 1 ? 0 : INFINITY);
    KERNEL(pulled), printf("%d\n", pulled(&g, narrow, 1000, near)), DIGEST(near, n);

    for (int odd = 0; odd < 3; odd++) {
        FILL(near, n, i == n - 1 ? 0 : i == 2 && odd ? (odd == 1 ? NAN : -0.0f) : 1000 + (float)i);
        KERNEL(pulled_kept), printf("%d\n", pulled(&g, narrow, odd ? 1000 : 1, near)), DIGEST(near, n);
    }
    if (is_small) {
        FILL(hops, n, i ? UINT_MAX : 0);
        KERNEL(all_rounds), all_rounds(n, m, from, g.adj, cost, hops), DIGEST(hops, n);
        FILL(hops, n, i ? UINT_MAX : 0);
        FILL(cost, m, cost[i] + 2000000000u);
        KERNEL(all_rounds_kept), all_rounds(n, m, from, g.adj, cost, hops), DIGEST(hops, n);
        edges[0] = (edge){0, 1, 5}, edges[1] = (edge){1, 0, -6};
        KERNEL(bellman_ford_kept), printf("%d\n", bellman_ford(n, m, edges, 0, a)), DIGEST(a, n);
    }
    free(a), free(from), free(cost), free(hops), free(wide), free(length), free(dist), free(narrow), free(near);
    free(edges), free_graph(g);
}

int main(void)
{
    for (int shape = 0; shape < SHAPES; shape++)
        run(shape);
    return 0;
}
