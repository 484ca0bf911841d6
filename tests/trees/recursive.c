#include "harness.h"

#define K 4

typedef struct node {
    double x[3];
    int id, axis;
    struct node *kid[2];
} node;

struct best { double d2; const node *at; };
struct heap { int size; double d2[K]; int id[K]; };
typedef struct { float x, y, z; } vec;
struct ball { vec centre; float radius; int left, right, first, count; };
struct particle { double p[3], force[3]; int seen; };

static long visits;

static double distance2(const double *a, const double *b, int dim)
{
    double sum = 0;
    for (int d = 0; d < dim; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

static void closest(const node *n, const double *q, int dim, struct best *best)
{
    if (!n)
        return;
    double d2 = distance2(n->x, q, dim), gap = q[n->axis] - n->x[n->axis];
    const node *near = gap < 0 ? n->kid[0] : n->kid[1], *far = gap < 0 ? n->kid[1] : n->kid[0];
    visits++;
    if (d2 < best->d2) {
        best->d2 = d2;
        best->at = n;
    }
    closest(near, q, dim, best);
    if (gap * gap < best->d2)
        closest(far, q, dim, best);
}

double near_and_far(const node *root, size_t n, int dim, const double *q, int *ids)
{
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        struct best best = {.d2 = DBL_MAX};
        closest(root, q + i * dim, dim, &best);
        ids[i] = best.at ? best.at->id : -1;
        total += sqrt(best.d2);
    }
    return total;
}

static void offer(struct heap *h, double d2, int id)
{
    int at = h->size < K ? h->size++ : K - 1;
    for (; at > 0 && h->d2[at - 1] > d2; at--) {
        h->d2[at] = h->d2[at - 1];
        h->id[at] = h->id[at - 1];
    }
    h->d2[at] = d2;
    h->id[at] = id;
}

static void several(const node *n, const double q[3], struct heap *h)
{
    while (n) {
        double d2 = distance2(n->x, q, 3), gap = q[n->axis] - n->x[n->axis];
        if (h->size < K || d2 < h->d2[K - 1])
            offer(h, d2, n->id);
        several(n->kid[gap >= 0], q, h);
        if (h->size == K && gap * gap >= h->d2[K - 1])
            break;
        n = n->kid[gap < 0];
    }
}

void private_heap(const node *root, int n, const double (*q)[3], int *ids)
{
    for (int i = 0; i < n; i++) {
        struct heap h;
        h.size = 0;
        several(root, q[i], &h);
        for (int j = 0; j < h.size; j++)
            ids[i * K + j] = h.id[j];
    }
}

static void into_row(const node *n, const double *q, int k, double *d2, int *id)
{
    if (n == NULL)
        return;
    double own = distance2(n->x, q, 3), gap = q[n->axis] - n->x[n->axis];
    if (own < d2[k - 1]) {
        int j = k - 1;
        while (j > 0 && d2[j - 1] > own) {
            d2[j] = d2[j - 1];
            id[j] = id[j - 1];
            j--;
        }
        d2[j] = own;
        id[j] = n->id;
    }
    into_row(n->kid[gap >= 0], q, k, d2, id);
    if (gap * gap < d2[k - 1])
        into_row(n->kid[gap < 0], q, k, d2, id);
}

void own_rows(const node *root, int n, int k, const double *q, double *d2, int *ids)
{
    int i, j;
    for (i = 0; i < n; i++) {
        for (j = 0; j < k; j++)
            d2[i * k + j] = DBL_MAX;
        into_row(root, q + 3 * i, k, d2 + i * k, ids + i * k);
    }
}

void shared_workspace(const node *root, int n, const double *q, double *last)
{
    double d2[K];
    int ids[K], i, j;
    for (i = 0; i < n; i++) {
        for (j = 0; j < K; j++)
            d2[j] = DBL_MAX, ids[j] = 0;
        into_row(root, q + 3 * i, K, d2, ids);
        last[i] = d2[K - 1] + ids[0];
    }
}

static vec minus(vec a, vec b) { return (vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static float dot(vec a, vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static unsigned in_ball(const struct ball *balls, int at, const vec *points, vec q, float reach)
{
    const struct ball *b = &balls[at];
    vec d = minus(q, b->centre);
    if (sqrtf(dot(d, d)) > b->radius + reach)
        return 0;
    if (b->left >= 0)
        return in_ball(balls, b->left, points, q, reach) + in_ball(balls, b->right, points, q, reach);
    unsigned count = 0;
    for (const vec *p = points + b->first; p != points + b->first + b->count; p++)
        count += dot(minus(*p, q), minus(*p, q)) <= reach * reach;
    return count;
}

int indexed_floats(const struct ball *balls, const vec *points, const vec *q, int n, float reach, int *lonely)
{
    int found = 0;
    for (int i = n - 1; i >= 0; i--)
        if (in_ball(balls, 0, points, q[i], reach) < 3)
            lonely[found++] = i;
    return found;
}

static int any_below(const node *n, const double *q, double r2);
static int any_within(const node *n, const double *q, double r2)
{
    return n && (distance2(n->x, q, 3) < r2 || any_below(n, q, r2));
}
static int any_below(const node *n, const double *q, double r2)
{
    double gap = q[n->axis] - n->x[n->axis];
    for (int side = 0; side < 2; side++)
        if ((side == (gap >= 0) || gap * gap < r2) && any_within(n->kid[side], q, r2))
            return 1;
    return 0;
}

void mutual_any_hit(const node *root, int rows, int columns, double r2, unsigned char *image)
{
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            double q[3] = {(double)x / 64, (double)y / 64, 0.5};
            image[y * columns + x] = any_within(root, q, r2) ? 255 : 0;
        }
}

static void pull(const node *n, struct particle *p, double reach, int depth)
{
    double gap = p->p[n->axis] - n->x[n->axis];
    if (distance2(n->x, p->p, 3) < reach * reach) {
        for (int d = 0; d < 3; d++)
            p->force[d] += (n->x[d] - p->p[d]) / (depth + 1);
        p->seen++;
    }
    if (n->kid[0] && gap < reach)
        pull(n->kid[0], p, reach, depth + 1);
    if (n->kid[1] && gap > -reach)
        pull(n->kid[1], p, reach, depth + 1);
}

void moving_pointer(const node *root, struct particle *p, const struct particle *end, double reach)
{
    for (; p != end; p++) {
        if (p->seen < 0)
            continue;
        if (root)
            pull(root, p, reach, 0);
    }
}

static void implicit(const double *x, int lo, int hi, double q, double reach, double *sum)
{
    if (lo >= hi)
        return;
    int mid = lo + (hi - lo) / 2;
    if (q - reach <= x[mid])
        implicit(x, lo, mid, q, reach, sum);
    if (fabs(x[mid] - q) <= reach)
        *sum = *sum * 0.5 + x[mid];
    if (q + reach >= x[mid])
        implicit(x, mid + 1, hi, q, reach, sum);
}

void old_style(int m, const double *x, int n, const double *q, double reach, double *out)
{
    int i = 0;
    double sum;
    while (i < n) {
        sum = 0;
        implicit(x, 0, m, q[3 * i], reach, &sum);
        *out++ = sum;
        i++;
    }
}

static const node *the_root;
static double *the_places, *the_results;
static int how_many;

static double lightest(const node *n, int who, double least)
{
    if (!n)
        return least;
    least = fmin(least, distance2(n->x, the_places + 3 * who, 3));
    return lightest(n->kid[the_places[3 * who + n->axis] > n->x[n->axis]], who, least);
}

void all_in_globals(void)
{
    int i;
#pragma omp parallel for schedule(dynamic, 16)
    for (i = 0; i < how_many; i++)
        the_results[i] = lightest(the_root, i, 9);
}

static node *insert(node *n, node *leaf, int depth)
{
    if (!n)
        return leaf->axis = depth % 3, leaf;
    node **kid = &n->kid[leaf->x[n->axis] >= n->x[n->axis]];
    *kid = insert(*kid, leaf, depth + 1);
    return n;
}

static int axis;
static int along(const void *a, const void *b)
{
    float one = ((const float *)a)[axis], other = ((const float *)b)[axis];
    return (one > other) - (one < other);
}

static int bound(struct ball *balls, int *used, vec *points, int first, int count, int depth)
{
    int at = (*used)++;
    axis = depth % 3;
    qsort(points + first, count, sizeof *points, along);
    struct ball b = {points[first + count / 2], 0, -1, -1, first, count};
    for (int k = first; k < first + count; k++)
        b.radius = fmaxf(b.radius, 0.001f + sqrtf(dot(minus(points[k], b.centre), minus(points[k], b.centre))));
    if (count > 8) {
        b.left = bound(balls, used, points, first, count / 2, depth + 1);
        b.right = bound(balls, used, points, first + count / 2, count - count / 2, depth + 1);
    }
    balls[at] = b;
    return at;
}

int main(void)
{
    const int n = QUERIES;
    const double reach = cbrt(4.0 / POINTS);
    node *nodes = ARRAY(node, POINTS), *root = NULL;
    vec *points = ARRAY(vec, POINTS), *spots = ARRAY(vec, n);
    struct ball *balls = ARRAY(struct ball, POINTS);
    struct particle *particles = ARRAY(struct particle, n);
    double *q = ARRAY(double, 3 * n), *reals = ARRAY(double, 5 * n), *line = ARRAY(double, POINTS), total;
    int *ids = ARRAY(int, 5 * n), used = 0, found;
    unsigned char *image = ARRAY(unsigned char, 70 * 70);
    for (int i = 0; i < POINTS; i++) {
        nodes[i] = (node){{coordinate(), coordinate(), coordinate()}, i, 0, {NULL, NULL}};
        points[i] = (vec){(float)nodes[i].x[0], (float)nodes[i].x[1], (float)nodes[i].x[2]};
        root = insert(root, &nodes[i], 0);
        line[i] = (double)i / POINTS;
    }
    bound(balls, &used, points, 0, POINTS, 0);
    for (int i = 0; i < n; i++) {
        for (int d = 0; d < 3; d++)
            particles[i].p[d] = q[3 * i + d] = coordinate(), particles[i].force[d] = d;
        spots[i] = (vec){(float)q[3 * i], (float)q[3 * i + 1], (float)q[3 * i + 2]};
        particles[i].seen = below(9) - 1;
    }

    RUN("near_and_far", total = near_and_far(root, n, 3, q, ids));
    SHOW(n, ids[at] + total + visits);
    RUN("private_heap", private_heap(root, n, (const double(*)[3])q, ids));
    SHOW(K * n, ids[at]);
    RUN("own_rows", own_rows(root, n, 5, q, reals, ids));
    SHOW(5 * n, reals[at] + ids[at]);
    RUN("shared_workspace", shared_workspace(root, n, q, reals));
    SHOW(n, reals[at]);
    RUN("indexed_floats", found = indexed_floats(balls, points, spots, n, (float)reach * 0.6f, ids));
    SHOW(found, ids[at]);
    RUN("mutual_any_hit", mutual_any_hit(root, 70, 70, reach * reach / 9, image));
    SHOW(70 * 70, image[at]);
    RUN("moving_pointer", moving_pointer(root, particles, particles + n, reach));
    SHOW(n, particles[at].force[0] + 3 * particles[at].force[2] + particles[at].seen);
    RUN("old_style", old_style(POINTS, line, n, q, 9.0 / POINTS, reals));
    SHOW(n, reals[at]);
    the_root = root, the_places = q, the_results = reals, how_many = n;
    RUN("all_in_globals", all_in_globals());
    SHOW(n, reals[at]);
    free(nodes), free(points), free(spots), free(balls), free(particles), free(q), free(reals), free(line);
    free(ids), free(image);
    return 0;
}
