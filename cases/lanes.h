/* The experts' vectors are one register wide: gcc splits wider ones so badly that they lose to scalar code. */
#ifdef __AVX512F__
enum { DOUBLES = 8, REGISTERS = 32 };
#define LANE_SUM(v) (((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])))
#define GATHERED(x, at) x[at[0]], x[at[1]], x[at[2]], x[at[3]], x[at[4]], x[at[5]], x[at[6]], x[at[7]]
#else
enum { DOUBLES = 4, REGISTERS = 16 };
#define LANE_SUM(v) ((v[0] + v[2]) + (v[1] + v[3]))
#define GATHERED(x, at) x[at[0]], x[at[1]], x[at[2]], x[at[3]]
#endif
