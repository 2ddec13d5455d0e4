// A logarithm that the CPU's loops can vectorise.
#ifndef FDK_MATH_LOGARITHM_H
#define FDK_MATH_LOGARITHM_H

#include "math/formula.h"

#include <string.h>

FORMULA uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FORMULA float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// The logarithm of a normal, positive float, to about two units in the last place. With
// x = 2^e m and m within a factor of sqrt 2 of 1, log m = 2 atanh((m - 1) / (m + 1)).
FORMULA float logarithm(float x) {
    const uint32_t root_half = 0x3f3504f3, one = 0x3f800000, fraction = 0x007fffff;
    uint32_t shifted = bits_of(x) + (one - root_half);
    float exponent = (float)((int32_t)(shifted >> 23) - 127);
    float m = from_bits((shifted & fraction) + root_half);
    float s = (m - 1) / (m + 1), q = s * s;
    float series = q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7 + q * (2.0f / 9))));
    return exponent * (float)M_LN2 + (2 * s + s * series);
}

#endif
