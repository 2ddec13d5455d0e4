// Where the selected detector sees the plane that holds the axis and faces the source. It comes
// from the geometry's own poses, so the search needs no sign convention of its own.
#ifndef FDK_SURVEY_AXIS_MAP_H
#define FDK_SURVEY_AXIS_MAP_H

#include "io/scan.h"
#include "math/vector.h"

// The values of --axis-column and --roll.
enum { AXIS_COLUMN, AXIS_ROLL, AXIS_NUMBERS };
struct axis {
    double value[AXIS_NUMBERS];
    bool detector_moved; // sideways, so that the principal point lies on the axis
};

// Points of the plane are given as tangents seen from the source: `across` from the axis towards
// higher columns, and `along` it from the source's plane.
struct axis_map {
    struct matrix3 to_pixel; // from (across, along, 1) to (column w, row w, w)
};

struct pixel {
    double column, row;
};

// What the settings say, or their default.
struct axis stated_axis(const struct scan *scan);

// Where the settings put the axis in the first view, as a share of the width from the middle.
double axis_offset(const struct scan *scan);

// The same for a value of --axis-column, in a selection and in the images before any crop.
double offset_in(const struct selection *selection, double axis_column);
double offset_of_column(const struct scan *scan, double axis_column);

// Whether the settings put a view of a circular scan in every twelfth of the turn.
bool is_full_turn(const struct scan *scan);

// The default principal point, moved sideways onto this column.
struct numbers_setting moved_principal_point(const struct scan *scan, double axis_column);

struct axis_map axis_map_of(const struct scan *scan, struct axis axis);

static inline struct pixel axis_map_pixel(const struct axis_map *map, double across, double along) {
    struct vector place = matrix3_times(&map->to_pixel, vector_of(across, along, 1));
    return (struct pixel){place.x / place.z, place.y / place.z};
}

// The tangent of one selected column (dimension 0) or row (1), near the principal point.
double pixel_tangent(const struct scan *scan, int dimension);

// Of the selected columns, were they centred on the principal point.
double half_fan_rad(const struct scan *scan);

#endif
