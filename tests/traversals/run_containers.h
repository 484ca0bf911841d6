int main()
{
    for (int shape = 0; shape < SHAPES; shape++) {
        graph plain = make_graph(shape, shape == UNDIRECTED);
        const int n = plain.n;
        const Network g{{plain.ptr, plain.ptr + n + 1}, {plain.adj, plain.adj + plain.ptr[n]}};
        std::vector<int> level(n);
        int *a = level.data();
        long total;
        KERNEL(with_queue), with_queue(g, 0, level), DIGEST(a, n);
        KERNEL(returned), digest(returned(g, 1).data(), n * sizeof(int));
        KERNEL(counted_levels), printf("%d\n", counted_levels(g, 0, total)), DIGEST(&total, 1);
        KERNEL(growing_vector), printf("%d\n", growing_vector(g, 2, a)), DIGEST(a, n);
        KERNEL(two_vectors), printf("%d\n", two_vectors(g, 0, a)), DIGEST(a, n);
        KERNEL(vector_per_level), printf("%d\n", vector_per_level(g, 3, a)), DIGEST(a, n);
        KERNEL(assigned_vector), assigned_vector(g, 0, a), DIGEST(a, n);
        std::vector<std::vector<int>> lists;
        for (int u = 0; u < n; u++)
            lists.emplace_back(plain.adj + plain.ptr[u], plain.adj + plain.ptr[u + 1]);
        KERNEL(over_lists), digest(over_lists(lists, 0).data(), n * sizeof(int));
        free_graph(plain);
    }
}
