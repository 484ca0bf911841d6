static void run(int shape)
{
    graph g = make_graph(shape, shape != SKEWED && shape != HOURGLASS), both = make_graph(shape, 1);
    const int n = g.n, m = g.ptr[n], many = n < 30 ? n : 30, width = 12;
    int *a = NEW(int, many * n), *b = NEW(int, n + 1), *links = NEW(int, n * width), seed[30];
    long *far = NEW(long, n);
    float *real = NEW(float, n * width);
    double score[30];
    char *flag = NEW(char, n);
    wide_graph wide = {(size_t)n, NEW(size_t, n + 1), NEW(uint32_t, m)};
    for (int v = 0; v <= n; v++)
        wide.first[v] = (size_t)g.ptr[v];
    memcpy(wide.to, g.adj, m * sizeof(int));
    for (int k = 0; k < 30; k++)
        seed[k] = k % 7 == 6 ? seed[k - 1] : random_below(n);

    KERNEL(plain), printf("%d\n", plain(n, g.ptr, g.adj, 0, a)), DIGEST(a, n);
    KERNEL(visited_flags), printf("%u\n", visited_flags(&wide, 1, (unsigned *)a)), DIGEST(a, n);
    KERNEL(swapped_frontiers), printf("%d\n", swapped_frontiers(&g, 3, a)), DIGEST(a, n);
    KERNEL(marked_off_levels), printf("%d\n", marked_off_levels(&g, 0, a, b)), DIGEST(a, n), DIGEST(b, n);
    KERNEL(nearest_seed), nearest_seed(&g, 30, seed, 3, far), DIGEST(far, n);
    KERNEL(closeness), closeness(&g, many, score), DIGEST(score, many);
    KERNEL(components), printf("%d\n", components(&g, a, b)), DIGEST(a, n), DIGEST(b, n);
    KERNEL(eccentricities), eccentricities(&g, many, seed, a), DIGEST(a, many);
    KERNEL(flooded), printf("%d\n", flooded(&g, a)), DIGEST(a, n);
    KERNEL(stamped), stamped(&g, 3, a), DIGEST(a, 3);
    KERNEL(distance_table), distance_table(n, g.ptr, g.adj, many, a), DIGEST(a, many * n);
    for (int v = 0; v < n; v++)
        flag[v] = (char)(v == 0 || v % 11 > 1 ? 1 : v % 11 * 2);
    for (int limit = 4; limit < 100; limit += 90)
        KERNEL(declared_symmetric), printf("%ld\n", declared_symmetric(&both, 0, limit, flag, a)), DIGEST(a, n);
    for (int k = 0; k < 4; k++) {
        KERNEL(declared_fixed), score[0] = declared_fixed(n, both.ptr, both.adj, seed[k], real);
        DIGEST(score, 1), DIGEST(real, n);
    }
    for (int k = 0; k < n * width; k++) {
        const int e = g.ptr[k / width] + k % width;
        links[k] = e < g.ptr[k / width + 1] ? g.adj[e] : -1;
        real[k] = (float)(k % 5), flag[k / width] = k / width % 4000 == 0;
    }
    KERNEL(copied_frontier), printf("%d\n", copied_frontier(n, width, links, real, flag, a)), DIGEST(a, n);

    /* What is declared fixed is never freed. */
    static graph kept[SHAPES];
    kept[shape] = both;
    __asm__ __volatile__("" : : "r"(kept) : "memory");
    free(a), free(b), free(links), free(far), free(real), free(flag), free(wide.first), free(wide.to), free_graph(g);
}

int main(void)
{
    for (int shape = 0; shape < SHAPES; shape++)
        run(shape);
    return 0;
}
