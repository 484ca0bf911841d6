/* One function for each kind of argument that `verify` can make. */
#include <stdio.h>
#include <stdlib.h>

void unrelated(void);
void calls_what_is_nowhere(void) { unrelated(); }

static void in_static(int n, double a, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) y[i] += a * x[i];
    for (int i = 0; i < n; i++) z[i] -= y[i];
}

void in_vla(int n, int m, float a[n][m], const float b[n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i][j] += 0.5f * b[i][j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i][j] *= b[i][j];
}

void in_rows(int n, int m, double **a, double **b)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i][j] += b[i][j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) b[i][j] *= a[i][j];
}

struct matrix {
    int rows;
    const int *begins, *columns;
    const double *values;
};

void in_csr(const struct matrix *a, const double *x, double *y)
{
    for (int i = 0; i < a->rows; i++) {
        double sum = 0;
        for (int k = a->begins[i]; k < a->begins[i + 1]; k++) sum += a->values[k] * x[a->columns[k]];
        y[i] = sum;
    }
    for (int i = 0; i < a->rows; i++) y[i] *= 2;
}

static int used;
static double first[300], second[300];
extern double factor;

void in_globals(void)
{
    for (int i = 0; i < used; i++) first[i] += factor * second[i];
    for (int i = 0; i < used; i++) second[i] -= first[i];
}

long *in_result(int n, const long *x)
{
    long *made = malloc((n + 1) * sizeof *made);
    for (int i = 0; i < n; i++) made[i] = 3 * x[i];
    for (int i = 0; i < n; i++) made[i] += i;
    return made;
}

int main(int count, char **words)
{
    double x[1] = {0};
    in_static(count - 1, 1, x, x, x);
    return words == 0;
}
