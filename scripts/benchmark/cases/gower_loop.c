/* Counts the rows within `cutoff` of each row by Gower's distance, in a vectorisable loop. */
#include <math.h>

enum { BLOCK = 64 };

/* Each column has `stride` values, a multiple of BLOCK. A missing category is NaN. */
void count_within(const float *numbers, int numeric_count, const float *codes,
                  int categorical_count, int row_count, int stride, float cutoff, int *counts) {
#pragma omp parallel for schedule(static)
  for (int row = 0; row < row_count; row++) {
    int count = 0;
    for (int start = 0; start < stride; start += BLOCK) {
      float sum[BLOCK] = {0}, valid_count[BLOCK] = {0};
      for (int column = 0; column < categorical_count; column++) {
        const float x = codes[column * stride + row], *y = codes + column * stride + start;
        for (int lane = 0; lane < BLOCK; lane++) {
          sum[lane] += __builtin_islessgreater(x, y[lane]) ? 1.0f : 0.0f;
          valid_count[lane] += __builtin_isunordered(x, y[lane]) ? 0.0f : 1.0f;
        }
      }
      for (int column = 0; column < numeric_count; column++) {
        const float x = numbers[column * stride + row], *y = numbers + column * stride + start;
        for (int lane = 0; lane < BLOCK; lane++) sum[lane] += fabsf(x - y[lane]);
      }
      for (int lane = 0; lane < BLOCK; lane++)
        count += sum[lane] / (valid_count[lane] + numeric_count) < cutoff;
    }
    counts[row] = count;
  }
}
