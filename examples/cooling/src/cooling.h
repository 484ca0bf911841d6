#ifndef COOLING_H
#define COOLING_H

void field_curvature(int n, const double *u, double *out);
void field_scale(int n, double factor, double *u);
void field_add(int n, double factor, const double *v, double *u);

void advance(int n, double dt, const double *source, double *u, double *rate);

#endif
