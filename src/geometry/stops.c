#include "geometry/stops.h"

#include "math/vector.h"

#include <stdlib.h>

int stops_by_angle(const void *a, const void *b) {
    const struct stop *left = a, *right = b;
    if (left->angle_rad != right->angle_rad)
        return left->angle_rad < right->angle_rad ? -1 : 1;
    return (left->view > right->view) - (left->view < right->view);
}

void stops_sort(struct stop *stops, int64_t count) {
    qsort(stops, (size_t)count, sizeof *stops, stops_by_angle);
    for (int64_t i = 0; i < count; i++) {
        double next = i + 1 < count ? stops[i + 1].angle_rad : stops[0].angle_rad + 2 * PI;
        stops[i].gap_rad = next - stops[i].angle_rad;
    }
}
