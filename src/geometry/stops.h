// Views in their order round the circle.
#ifndef FDK_GEOMETRY_STOPS_H
#define FDK_GEOMETRY_STOPS_H

#include <stdint.h>

struct stop {
    double angle_rad; // within one turn
    double gap_rad;   // to the next stop
    int64_t view;
};

// Sorts by angle and then by view, and fills in the gaps.
void stops_sort(struct stop *stops, int64_t count);

// That order, for qsort.
int stops_by_angle(const void *a, const void *b);

#endif
