#include <stdio.h>

enum { SAMPLES = 100000 };

double master(int n, const double *voice, double *track);

int main(void) {
  static double voice[SAMPLES], track[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    voice[i] = (i % 200 - 100) / 80.0;
    track[i] = (i % 130 - 65) / 70.0;
  }
  printf("energy %.3f\n", master(SAMPLES, voice, track));
  return 0;
}
