#ifdef __cplusplus
extern "C" {
#endif
void lib_add(int n, double a, const double *x, double *y);
void lib_addf(int n, float a, const float *x, float *y);
double lib_sum(int n, const double *x);
int lib_count(int n, const double *x);
#ifdef __cplusplus
}
#endif
