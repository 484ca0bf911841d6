#include "bags.h"

#include <stdio.h>
#include <stdlib.h>

struct bag {
    double *values;
    long length;
    int is_packed, is_changed;
};

Bag bag_new(long length, double first, int is_packed)
{
    Bag bag = (Bag)calloc(1, sizeof *bag);
    bag->values = (double *)calloc(length + 1, sizeof(double));
    bag->length = length, bag->is_packed = is_packed;
    while (length--) bag->values[length] = first + length;
    return bag;
}

double *bag_unpack(Bag bag, long *length)
{
    double *values = bag->values;
    if (!values) abort();
    if (bag->is_packed) return NULL;
    *length = bag->length;
    bag->values = NULL, bag->length = 0;
    return values;
}

void bag_pack(Bag bag, double *values, long length, int is_changed)
{
    if (bag->values) abort();
    bag->values = values, bag->length = length, bag->is_changed |= is_changed;
}

int bag_add(Bag y, double factor, Bag x)
{
    if (x->length != y->length) return -7;
    for (long i = 0; i < x->length; i++) y->values[i] += factor * x->values[i];
    y->is_changed = 1;
    return 0;
}

int bag_sum(Bag x, double *sum)
{
    *sum = 0;
    for (long i = 0; i < x->length; i++) *sum += x->values[i];
    return 0;
}

int bag_print(Channel channel, const char *format, double value) { return channel < 0 ? -8 : printf(format, value) < 0; }

void bag_show(Bag bag)
{
    printf("%ld %d", bag->length, bag->is_changed);
    for (long i = 0; i < bag->length; i++) printf(" %.17g", bag->values[i]);
    printf("\n");
}

int bag_fail(int status, int line)
{
    printf("%d\n", line);
    return status;
}
