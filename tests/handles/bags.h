/* A library whose objects give up their arrays until they get them back, as those of GraphBLAS do. */
#ifdef __cplusplus
extern "C" {
#endif
typedef struct bag *Bag;
typedef int Channel;

Bag bag_new(long length, double first, int is_packed);
double *bag_unpack(Bag bag, long *length); /* Null for a packed one. */
void bag_pack(Bag bag, double *values, long length, int is_changed);
int bag_add(Bag y, double factor, Bag x);
int bag_sum(Bag x, double *sum);
int bag_print(Channel channel, const char *format, double value);
void bag_show(Bag bag);
int bag_fail(int status, int line);
#ifdef __cplusplus
}
#endif

#define TRY(call) do { int status_ = (call); if (__builtin_expect(status_ != 0, 0)) return bag_fail(status_, __LINE__); } while (0)
#define NEED(holds) do { if (__builtin_expect(!(holds), 0)) return bag_fail(9, __LINE__); } while (0)
