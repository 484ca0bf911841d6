/* The outermost layer holds the boundary. */
void jacobi(int n, int steps, double ***u, double ***next)
{
    int t, i, j, k;
    for (t = 0; t < steps; t++) {
        for (i = 1; i <= n; i++)
            for (j = 1; j <= n; j++)
                for (k = 1; k <= n; k++)
                    next[i][j][k] = (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                                     u[i][j][k - 1] + u[i][j][k + 1]) * (1.0 / 6);
        for (i = 1; i <= n; i++)
            for (j = 1; j <= n; j++)
                for (k = 1; k <= n; k++)
                    u[i][j][k] = next[i][j][k];
    }
}
