enum { NODES = 6, POINTS = 9 };

/* c = a b, in columns. */
static void multiply(const double *a, int rows, const double *b, int inner, double *c, int columns)
{
    int i, j, k;
    for (j = 0; j < columns; j++)
        for (i = 0; i < rows; i++) {
            double sum = 0;
            for (k = 0; k < inner; k++)
                sum += a[i + k * rows] * b[k + j * inner];
            c[i + j * rows] = sum;
        }
}

void apply_mass(long elements, const double *B, const double *Bt, const double *weight, const double *u, double *v)
{
    double half[POINTS * NODES], values[POINTS * POINTS];
    for (long e = 0; e < elements; e++) {
        multiply(B, POINTS, u + e * NODES * NODES, NODES, half, NODES);
        multiply(half, POINTS, Bt, NODES, values, POINTS);
        for (int q = 0; q < POINTS * POINTS; q++)
            values[q] *= weight[e * POINTS * POINTS + q];
        multiply(values, POINTS, B, POINTS, half, NODES);
        multiply(Bt, NODES, half, POINTS, v + e * NODES * NODES, NODES);
    }
}
