/* Loops that only a declaration frees, and some that none can. `weigh` and `fill` are in unseen.c. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double weigh(int i);
void fill(int i, double *into);

struct item { double value; struct item *next; };

void permuted(int n, const int *to, double *y)
{
#pragma annopt independent
    for (int i = 0; i < n; i++)
        y[to[i]] = y[to[i]] * 2 + weigh(i);
}

double old_style(int n, struct item **lists, double *out)
{
    int i, length;
    long items = 0;
    double sum, total = 0.5;
    struct item *p;

    /* annopt: independent */
    for (i = 1; i <= n - 1; ++i) {
        sum = weigh(i);
        length = 0;
        for (p = lists[i]; p; p = p->next) {
            sum += p->value;
            length++;
            items++;
        }
        if (length == 0)
            continue;
        out[i] = sum / length;
        total -= sum;
    }
    return total + items + i;
}

double many_terms(int n)
{
    double total = 0;
    // annopt: independent, commutes(total)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 3; j++)
            total += weigh(i + j);
    return total;
}

void histogram(int n, int *bins)
{
#pragma annopt independent commutes(bins)
    for (int i = 0; i < n; i++) {
        int bin = (int)(weigh(i) * 1000) % 4;
        bins[bin]++;
    }
}

double least(int n, int *where)
{
    double best = 1e300;
    int at = -1;
#pragma annopt independent
    for (int i = 0; i < n; i++) {
        double value = weigh(i);
#pragma annopt commutes
        if (value < best) {
            best = value;
            at = i;
        }
    }
    *where = at;
    return best;
}

void work_arrays(int n, double *out)
{
    double pair[2], last;
#pragma annopt independent scratch(pair, last)
    for (int i = 0; i < n; i++) {
        fill(i, pair);
        last = modf(pair[0], &pair[1]);
        out[i] = pair[1] - last;
    }
}

void open_array(int n, int m, const double *a, double *sums)
{
#pragma annopt commutes(sums)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            sums[j % 2] += a[i * m + j] * a[i * m + j];
}

/* annopt: commutes(dot) */
double open_scalar(int n, const double *x, double *y)
{
    double dot = 0;
    for (int i = 0; i < n; i++)
        y[i] += 2 * x[i];
    for (int i = 0; i < n; i++)
        dot += x[i] * y[i];
    return dot;
}

void provable(int n, int m, const double *a, const double *x, double *y)
{
#pragma annopt independent
    for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int j = 0; j < m; j++)
            y[i] += a[i * m + j] * x[j];
    }
}

double ordered(int n)
{
    double total = 0;
#pragma annopt independent
    for (int i = 0; i < n; i++) {
        total += weigh(i);
        total += 1e9;
    }
    return total;
}

void carried(int n, double *out)
{
    double previous = 0;
#pragma annopt independent
    for (int i = 0; i < n; i++) {
        out[i] = previous;
        previous = weigh(i);
    }
}

double last_value(int n)
{
    double last = 0;
#pragma annopt independent
    for (int i = 0; i < n; i++)
        last = weigh(i);
    return last;
}

static void square(int i, double *into)
{
    for (int k = 0; k < 2; k++)
        into[k] = weigh(i) * k;
}

void common_array(int n, double *work, double *out)
{
#pragma annopt independent
    for (int i = 0; i < n; i++) {
        square(i, work);
        out[i] = work[1];
    }
}

void leaves(int n, double *out)
{
#pragma annopt independent
    for (int i = 0; i < n; i++) {
        if (weigh(i) > 1.9)
            break;
        out[i] = 1;
    }
}

void prints(int n)
{
#pragma annopt independent
    for (int i = 0; i < n; i++)
        printf("%g\n", weigh(i));
}

void split_update(int n, int *bins)
{
#pragma annopt independent commutes(bins)
    for (int i = 0; i < n; i++) {
        int old, bin = (int)(weigh(i) * 1000) % 4;
        old = bins[bin];
        bins[bin] = old + 1;
    }
}

void strided(int n, double *out)
{
#pragma annopt independent
    for (int i = 0; i < n; i += 2)
        out[i] = weigh(i);
}

static void show(const double *values, int n)
{
    for (int k = 0; k < n; k++)
        printf("%.17g\n", values[k]);
}

int main(void)
{
    enum { N = 3000 };
    static double y[N], out[N], a[N * 40], work[2];
    static struct item items[2 * N], *lists[N];
    static int to[N], bins[4];
    int where;

    for (int k = 0; k < N * 40; k++)
        a[k] = k % 17 * 0.25;
    for (int k = 0; k < N; k++)
        to[k] = k * 7 % N, y[k] = k;
    for (int k = 0; k < 2 * N; k++)
        items[k].value = k * 0.1, items[k].next = lists[k * k % N], lists[k * k % N] = &items[k];
    for (int n = 0; n <= N; n = n ? n * N : 1) {
        puts("== permuted"), permuted(n, to, y), show(y, N);
        puts("== old_style"), printf("%.17g\n", old_style(n, lists, out)), show(out, N);
        puts("== many_terms"), printf("%.17g\n", many_terms(n));
        puts("== histogram"), histogram(n, bins), printf("%d %d %d %d\n", bins[0], bins[1], bins[2], bins[3]);
        puts("== least"), printf("%.17g\n", least(n, &where)), printf("%d\n", where);
        puts("== work_arrays"), work_arrays(n, out), show(out, N);
        puts("== open_array"), open_array(n, 40, a, work), show(work, 2);
        puts("== open_scalar"), printf("%.17g\n", open_scalar(n, a, y));
        puts("== provable"), provable(n, 40, a, a, out), show(out, N);
        puts("== ordered"), printf("%.17g\n", ordered(n));
        puts("== carried"), carried(n, out), show(out, N);
        puts("== last_value"), printf("%.17g\n", last_value(n));
        puts("== common_array"), common_array(n, work, out), show(out, N);
        puts("== leaves"), leaves(n, out), show(out, N);
        puts("== prints"), prints(n);
        puts("== split_update"), split_update(n, bins), printf("%d %d\n", bins[0], bins[3]);
        puts("== strided"), strided(n, out), show(out, N);
    }
    return 0;
}
