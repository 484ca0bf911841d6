void convolve(int filters, int channels, int h, int w, int radius, const float *in, const float *weights, float *out)
{
    const int size = 2 * radius + 1;
    for (int f = 0; f < filters; f++)
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                float sum = 0;
                for (int c = 0; c < channels; c++)
                    for (int u = 0; u < size; u++)
                        for (int v = 0; v < size; v++) {
                            int row = y + u - radius, column = x + v - radius;
                            if (row < 0 || row >= h || column < 0 || column >= w)
                                continue;
                            sum += in[(c * h + row) * w + column] * weights[((f * channels + c) * size + u) * size + v];
                        }
                out[(f * h + y) * w + x] = sum > 0 ? sum : 0.1f * sum;
            }
}
