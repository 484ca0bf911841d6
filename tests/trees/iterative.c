#include <assert.h>

#include "harness.h"

#define DEPTH 128
#define TREES 8

struct box { float bounds[2][3]; struct box *left, *right; int id; };
struct ray { float origin[3], inverse[3]; };
struct hit { float t; int id; };
struct entry { long key, value; struct entry *less, *more; };
struct forest { int trees, *root, *feature, *left, *right; float *threshold; double *value; };
struct quad { double x, y, size, mass; int child[4]; };

static float enters(const struct box *b, const struct ray *r)
{
    float near = 0, far = FLT_MAX;
    for (int d = 0; d < 3; d++) {
        float one = (b->bounds[0][d] - r->origin[d]) * r->inverse[d];
        float other = (b->bounds[1][d] - r->origin[d]) * r->inverse[d];
        near = fmaxf(near, fminf(one, other));
        far = fminf(far, fmaxf(one, other));
    }
    return near <= far ? near : FLT_MAX;
}

static struct hit trace(const struct box *root, const struct ray *r)
{
    const struct box *stack[DEPTH];
    struct hit best = {FLT_MAX, -1};
    int top = 0;
    stack[top++] = root;
    while (top > 0) {
        const struct box *b = stack[--top];
        float t = enters(b, r);
        if (t >= best.t)
            continue;
        if (!b->left) {
            best.t = t;
            best.id = b->id;
        } else {
            assert(top + 2 <= DEPTH);
            stack[top++] = b->right;
            stack[top++] = b->left;
        }
    }
    return best;
}

void explicit_stack(const struct box *root, int n, const struct ray *rays, struct hit *hits)
{
    for (int i = 0; i < n; i++)
        hits[i] = trace(root, &rays[i]);
}

void stack_of_structs(const struct box *root, int n, const struct ray *rays, int *ids)
{
    for (int i = 0; i < n; i++) {
        struct { const struct box *box; float t; } todo[DEPTH], *top = todo;
        float best = FLT_MAX;
        top->box = root, top->t = 0, top++;
        ids[i] = -1;
        do {
            top--;
            const struct box *b = top->box;
            if (top->t >= best)
                continue;
            if (!b->left) {
                best = top->t, ids[i] = b->id;
                continue;
            }
            float l = enters(b->left, rays + i), r = enters(b->right, rays + i);
            top->box = l < r ? b->right : b->left, top->t = l < r ? r : l, top++;
            top->box = l < r ? b->left : b->right, top->t = l < r ? l : r, top++;
        } while (top != todo);
    }
}

void node_in_hand(const struct box *root, int n, const struct ray *rays, int *ids)
{
    for (int i = 0; i < n; i++) {
        const struct box *b = root, *later[DEPTH];
        unsigned waiting = 0;
        float best = FLT_MAX;
        for (;;) {
            const float t = enters(b, rays + i);
            if (t < best && b->left) {
                later[waiting++] = rays[i].inverse[1] < 0 ? b->left : b->right;
                b = rays[i].inverse[1] < 0 ? b->right : b->left;
                continue;
            }
            if (t < best)
                best = t, ids[i] = b->id;
            if (!waiting)
                break;
            b = later[--waiting];
        }
    }
}

int descent(const struct entry *root, int n, const long *keys, long *values)
{
    int missing = 0;
    for (int i = 0; i < n; i++) {
        const struct entry *e = root;
        while (e && e->key != keys[i])
            e = keys[i] < e->key ? e->less : e->more;
        if (e)
            values[i] = e->value;
        else
            missing++;
    }
    return missing;
}

void decision_forest(const struct forest *f, int n, int width, const float *x, double *y)
{
    for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int t = 0; t < f->trees; t++) {
            int at = f->root[t];
            while (f->left[at] >= 0)
                if (x[i * width + f->feature[at]] <= f->threshold[at])
                    at = f->left[at];
                else
                    at = f->right[at];
            y[i] += f->value[at];
        }
        y[i] /= f->trees;
    }
}

void stack_at_the_top(const struct quad *cells, int n, const double *x, const double *y, double *fx, double *fy)
{
    int stack[4 * DEPTH], top, i, k;
    for (i = 0; i < n; i++) {
        stack[0] = 0;
        for (top = 1; top;) {
            const struct quad *c = &cells[stack[--top]];
            double dx = c->x - x[i], dy = c->y - y[i], d2 = dx * dx + dy * dy;
            if (c->child[0] < 0 || c->size * c->size < 0.25 * d2) {
                fx[i] += c->mass * dx / (d2 + 1);
                fy[i] += c->mass * dy / (d2 + 1);
            } else
                for (k = 0; k < 4; k++)
                    if (c->child[k] > 0)
                        stack[top++] = c->child[k];
        }
    }
}

static int axis;
static int along(const void *a, const void *b)
{
    float one = ((const struct box *)a)->bounds[0][axis], other = ((const struct box *)b)->bounds[0][axis];
    return (one > other) - (one < other);
}

static struct box *enclose(struct box *leaves, int n, struct box **spare, int depth)
{
    if (n == 1)
        return leaves;
    axis = depth % 3;
    qsort(leaves, n, sizeof *leaves, along);
    struct box *b = (*spare)++;
    b->left = enclose(leaves, n / 2, spare, depth + 1);
    b->right = enclose(leaves + n / 2, n - n / 2, spare, depth + 1);
    for (int d = 0; d < 3; d++) {
        b->bounds[0][d] = fminf(b->left->bounds[0][d], b->right->bounds[0][d]);
        b->bounds[1][d] = fmaxf(b->left->bounds[1][d], b->right->bounds[1][d]);
    }
    return b;
}

static int grow(struct forest *f, int *used, int depth)
{
    int at = (*used)++;
    f->feature[at] = below(3), f->threshold[at] = (float)coordinate(), f->value[at] = coordinate();
    f->left[at] = depth ? grow(f, used, depth - 1) : -1;
    f->right[at] = depth ? grow(f, used, depth - 1) : -1;
    return at;
}

static int quarter(struct quad *cells, int *used, double x, double y, double size, int count)
{
    int at = (*used)++;
    cells[at] = (struct quad){x + size * coordinate(), y + size * coordinate(), size, count, {-1, -1, -1, -1}};
    for (int k = 0; k < 4 && count > 3; k++)
        if (!k || below(8))
            cells[at].child[k] = quarter(cells, used, x + k % 2 * size / 2, y + k / 2 * size / 2, size / 2, count / 4);
    return at;
}

int main(void)
{
    const int n = QUERIES, room = TREES << 10;
    struct box *boxes = ARRAY(struct box, 2 * POINTS), *spare = boxes + POINTS, *root;
    struct entry *entries = ARRAY(struct entry, POINTS), *top = NULL;
    struct quad *cells = ARRAY(struct quad, 2 * POINTS);
    struct ray *rays = ARRAY(struct ray, n);
    struct hit *hits = ARRAY(struct hit, n);
    int *ids = ARRAY(int, n), *whole = ARRAY(int, 4 * room), used = 0, missing;
    long *keys = ARRAY(long, 2 * n);
    float *features = ARRAY(float, 3 * n);
    double *reals = ARRAY(double, 4 * n);
    struct forest f = {TREES, whole, whole + room, whole + 2 * room, whole + 3 * room, ARRAY(float, room), ARRAY(double, room)};
    for (int i = 0; i < POINTS; i++) {
        struct entry **link = &top;
        for (int d = 0; d < 3; d++)
            boxes[i].bounds[1][d] = (boxes[i].bounds[0][d] = (float)coordinate()) + 1 / sqrtf(POINTS);
        boxes[i].id = i, entries[i].key = below(2 * POINTS), entries[i].value = i;
        while (*link)
            link = entries[i].key < (*link)->key ? &(*link)->less : &(*link)->more;
        *link = &entries[i];
    }
    root = enclose(boxes, POINTS, &spare, 0);
    for (int t = 0; t < TREES; t++)
        f.root[t] = grow(&f, &used, 9);
    used = 0;
    quarter(cells, &used, 0, 0, 1, POINTS);
    for (int i = 0; i < n; i++) {
        for (int d = 0; d < 3; d++) {
            rays[i].origin[d] = d ? 0.5f : -1, rays[i].inverse[d] = d ? 3 / ((float)coordinate() - 0.501f) : 1;
            features[3 * i + d] = (float)coordinate();
        }
        keys[i] = below(2 * POINTS), reals[i] = coordinate(), reals[n + i] = coordinate(), reals[2 * n + i] = 1;
    }

    RUN("explicit_stack", explicit_stack(root, n, rays, hits));
    SHOW(n, hits[at].id + fminf(hits[at].t, 9));
    RUN("stack_of_structs", stack_of_structs(root, n, rays, ids));
    SHOW(n, ids[at]);
    RUN("node_in_hand", node_in_hand(root, n, rays, ids));
    SHOW(n, ids[at]);
    RUN("descent", missing = descent(top, n, keys, keys + n));
    SHOW(n, keys[n + at] + missing);
    RUN("stack_at_the_top", stack_at_the_top(cells, n, reals, reals + n, reals + 2 * n, reals + 3 * n));
    SHOW(2 * n, reals[2 * n + at]);
    RUN("decision_forest", decision_forest(&f, n, 3, features, reals));
    SHOW(n, reals[at]);
    free(boxes), free(entries), free(cells), free(rays), free(hits), free(ids), free(whole), free(keys);
    free(features), free(reals), free(f.threshold), free(f.value);
    return 0;
}
