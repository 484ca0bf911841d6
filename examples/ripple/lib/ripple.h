/* ripple: a small library for sampled signals. */
#ifndef RIPPLE_H
#define RIPPLE_H

/* Multiplies each sample by the gain. */
void ripple_scale(int n, double gain, double *x);

/* Adds x, times the gain, to y. */
void ripple_mix(int n, double gain, const double *x, double *y);

/* Keeps each sample between -1 and 1. */
void ripple_clip(int n, double *x);

/* Returns the sum of the squares. */
double ripple_energy(int n, const double *x);

#endif
