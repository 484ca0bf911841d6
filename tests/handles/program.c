#include <stdio.h>

#include "bags.h"

#define length 5
#define values(a) ((a) + 1)

#ifdef __cplusplus
namespace own {
#endif

static int grow(Bag x, Bag y, Channel channel, double most)
{
    double sum;
    for (int k = 0; k < 9; k++) {
        TRY(bag_add(y, 0.5, x));
        TRY(bag_sum(y, &sum));
        if (k % 2) TRY(bag_print(channel, "%.17g\n", sum));
        if (sum > most) return -1;
    }
    return 0;
}

static void run(const char *name, Bag x, Bag y, Channel channel, double most)
{
    printf("== %s\n", name);
    printf("%d\n", grow(x, y, channel, most));
    bag_show(x), bag_show(y);
}

#ifdef __cplusplus
}
using namespace own;
#endif

int main(void)
{
    Bag twice = bag_new(length, 1, 0);
    run("whole", bag_new(length, 1, 0), bag_new(length, 2, 0), 0, 1e9);
    run("early", bag_new(length, 1, 0), bag_new(length, 2, 0), 0, 40);
    run("twice", twice, twice, 0, 1e9);
    run("packed", bag_new(length, 1, 0), bag_new(length, 2, 1), 0, 1e9);
    run("unequal", bag_new(length, 1, 0), bag_new(values(length), 2, 0), 0, 1e9);
    run("closed", bag_new(length, 1, 0), bag_new(length, 2, 0), -1, 1e9);
    return 0;
}
