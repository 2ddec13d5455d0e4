// The tables behind working_rows_needed() and selected_rows_needed().
#ifndef FDK_GEOMETRY_ROWS_H
#define FDK_GEOMETRY_ROWS_H

#include "geometry/geometry.h"

// Fills in the two row bounds of an otherwise finished geometry.
bool row_bounds_make(struct geometry *geometry, struct error *error);

// Whether no kept voxel of a circular scan meets the detector in any view.
bool lies_outside_the_rays(const struct geometry *geometry);

#endif
