#define AT(a, row, column) ((a)[(row) * columns + (column)])

float *hotspot(int rows, int columns, int steps, const float *power, float *temperature, float *result)
{
    while (steps--) {
        for (int r = 0; r < rows; r++)
            for (int c = 0; c < columns; c++) {
                int north = r == 0 ? 0 : r - 1, south = r == rows - 1 ? r : r + 1;
                int west = c > 0 ? c - 1 : c, east = c + 1 < columns ? c + 1 : columns - 1;
                float here = AT(temperature, r, c);
                AT(result, r, c) = here + 0.01f * AT(power, r, c) +
                                   0.12f * (AT(temperature, north, c) + AT(temperature, south, c) - 2 * here) +
                                   0.09f * (AT(temperature, r, west) + AT(temperature, r, east) - 2 * here);
            }
        float *old = temperature;
        temperature = result;
        result = old;
    }
    return temperature;
}
