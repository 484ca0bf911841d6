#include <ripple.h>

/* Lays a voice over a track, and returns the energy of the result. */
double master(int n, const double *voice, double *track) {
  ripple_scale(n, 0.8, track);
  ripple_mix(n, 0.5, voice, track);
  ripple_clip(n, track);
  return ripple_energy(n, track);
}
