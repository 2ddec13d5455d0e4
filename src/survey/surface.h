// A polynomial over the detector, fitted to chosen cells of a thumbnail, with its uncertainty.
// Places run from -1 to 1 along each side.
#ifndef FDK_SURVEY_SURFACE_H
#define FDK_SURVEY_SURFACE_H

#include "survey/thumbnails.h"

enum { SURFACE_DEGREE = 4, SURFACE_TERMS = (SURFACE_DEGREE + 1) * (SURFACE_DEGREE + 2) / 2 };

struct cell_map {
    int profiles, cells;
    float value[MAX_PROFILES][MAX_CELLS];
    bool chosen[MAX_PROFILES][MAX_CELLS];
};

struct surface {
    double weight[SURFACE_TERMS], covariance[SURFACE_TERMS][SURFACE_TERMS];
};

// The surface along one row, as polynomials in the place along it.
struct curve {
    double value[SURFACE_DEGREE + 1], variance[2 * SURFACE_DEGREE + 1];
};

static inline double place_of(int64_t index, int64_t count) {
    return (double)(2 * index + 1 - count) / (double)count;
}

// Least squares for cells with this `noise`. Terms of each degree are expected to be about as large
// as `expected` says, which is what holds where the cells say nothing. All must be positive.
void surface_fit(const struct cell_map *map, double noise,
                 const double expected[SURFACE_DEGREE + 1], struct surface *surface);

struct curve surface_curve(const struct surface *surface, double down);

static inline double polynomial_at(const double *terms, int degree, double place) {
    double sum = 0;
    for (int k = degree; k >= 0; k--)
        sum = sum * place + terms[k];
    return sum;
}

static inline float curve_value(const struct curve *curve, double across) {
    return (float)polynomial_at(curve->value, SURFACE_DEGREE, across);
}

static inline float curve_deviation(const struct curve *curve, double across) {
    return (float)sqrt(fabs(polynomial_at(curve->variance, 2 * SURFACE_DEGREE, across)));
}

#endif
