// Vector loops do the good pixels and mark the others with NaN. Those few then go through
// corrected_integral(), which alone knows how to classify and repair them.
#include "cpu/correct.h"

#include "math/logarithm.h"

enum { RUN = 256 }; // pixels at a time, so that a missing image can be a short constant one

static inline void convert_as(enum sample_type type, const void *samples, int64_t first, int count,
                              float *values) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = sample_at(samples, type, first + i);
}

// The common types are named as constants, which takes the choice out of the loop.
static void convert(enum sample_type type, const void *samples, int64_t first, int count,
                    float *values) {
    if (type == SAMPLE_U16)
        convert_as(SAMPLE_U16, samples, first, count, values);
    else if (type == SAMPLE_F32)
        convert_as(SAMPLE_F32, samples, first, count, values);
    else
        for (int i = 0; i < count; i++)
            values[i] = sample_at(samples, type, first + i);
}

// All bits set is a NaN. Unlike a choice between floats, this never stops a loop from vectorising.
static inline float marked_unless(bool good, float value) {
    return from_bits(bits_of(value) | (good ? 0 : UINT32_MAX));
}

static void take_logarithms(const float *dark, const float *gain, float view_gain, float saturation,
                            int count, float *values) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float passed = transmission(values[i], dark[i], gain[i], view_gain);
        bool good = (passed >= FLT_MIN) & (passed <= FLT_MAX) & (values[i] < saturation);
        values[i] = marked_unless(good, -logarithm(passed));
    }
}

static void mark_bad_integrals(const float *gain, int count, float *values) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = marked_unless((fabsf(values[i]) <= FLT_MAX) & (gain[i] != 0), values[i]);
}

static void subtract_rings(const float *rings, int count, float *values) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] -= rings[i];
}

static void undo_hardening(const struct correction *correction, int count, float *values) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] = hardening_undone(correction, values[i]);
}

static bool any_marked(const float *values, int count) {
    int marked = 0;
#pragma omp simd reduction(| : marked)
    for (int i = 0; i < count; i++)
        marked |= bits_of(values[i]) << 1 > bits_of(INFINITY) << 1;
    return marked;
}

static void repair(const struct correction *correction, const struct raw_band *band, int row,
                   float *integrals, int64_t pixels[PIXEL_STATES]) {
    for (int column = 0; column < correction->columns; column++) {
        if (!isnan(integrals[column]))
            continue;
        enum pixel_state state;
        integrals[column] = corrected_integral(correction, band, column, row, &state);
        pixels[state] += state != PIXEL_GOOD;
    }
}

void correct_row(const struct correction *correction, const struct raw_band *band, int row,
                 float *integrals, int64_t pixels[PIXEL_STATES]) {
    static const float zeros[RUN];
    float ones[RUN];
    for (int i = 0; i < RUN; i++)
        ones[i] = 1;
    int columns = correction->columns;
    int64_t in_image = (int64_t)row * columns;
    convert(correction->type, band->samples, (int64_t)(row - band->first_row) * columns, columns,
            integrals);
    for (int first = 0; first < columns; first += RUN) {
        int count = clamp_int(columns - first, 0, RUN);
        const float *dark = correction->dark ? correction->dark + in_image + first : zeros;
        const float *gain = correction->gain ? correction->gain + in_image + first : ones;
        if (correction->intensities)
            take_logarithms(dark, gain, band->view_gain, correction->saturation, count,
                            integrals + first);
        else
            mark_bad_integrals(gain, count, integrals + first);
    }
    if (correction->rings)
        subtract_rings(correction->rings + in_image, columns, integrals);
    if (correction->hardened)
        undo_hardening(correction, columns, integrals);
    if (any_marked(integrals, columns))
        repair(correction, band, row, integrals, pixels);
}
