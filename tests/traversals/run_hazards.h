#define RUN(name) \
    KERNEL(name), memset(a, 0, n * sizeof *a), printf("%d\n", name(n, g.ptr, g.adj, a, b)), DIGEST(a, n), DIGEST(b, n)
#define GUARDED(name, ...) KERNEL(name), printf("%d\n", guarded(__VA_ARGS__))

int main(void)
{
    graph g = make_graph(UNDIRECTED, 1), path = make_graph(PATH, 0);
    const int n = g.n, m = g.ptr[n];
    int *a = NEW(int, 2 * n), *b = NEW(int, n), *shared = NEW(int, m + n);
    RUN(parents), RUN(order_handed_out), RUN(last_vertex), RUN(numbered), RUN(farthest_vertex), RUN(stops_at_target);
    RUN(nearest_source), RUN(real_sum), RUN(beam), RUN(narrow_levels), RUN(unmarked_source), RUN(one_component);
    RUN(counted_rounds), RUN(predecessors), RUN(half_flagged), RUN(stale_target), RUN(depths_in_a_stack);
    RUN(half_flagged_rows), RUN(early_rest), RUN(stale_source);
    KERNEL(tested_first_kept), printf("%d\n", tested_first(path.n, path.ptr, path.adj, 2, a)), DIGEST(a, n);
    KERNEL(tested_first), printf("%d\n", tested_first(path.n, path.ptr, path.adj, 3, a)), DIGEST(a, n);

    GUARDED(more_marks_than_rows, 2 * n, g.ptr, g.adj, 0, 0, a), DIGEST(a, 2 * n);
    memset(a, -1, n * sizeof *a);
    GUARDED(fewer_marks_than_vertices_kept, n - 50, g.ptr, g.adj, 0, 0, a), DIGEST(a, n);
    GUARDED(levels_pass_the_mark_kept, path.n, path.ptr, path.adj, 5, -3, a), DIGEST(a, n);
    /* The first mark is the last neighbour, which becomes vertex 1 when the source gets its level. */
    memcpy(shared, g.adj, m * sizeof(int));
    GUARDED(marks_overlap_edges_kept, n, g.ptr, shared, 0, 1, shared + m - 1), DIGEST(shared, m + n);
    g.ptr[7] = g.ptr[5];
    GUARDED(offsets_fall_kept, n, g.ptr, g.adj, 0, 0, a), DIGEST(a, n);
    free(a), free(b), free(shared), free_graph(g), free_graph(path);
    return 0;
}
