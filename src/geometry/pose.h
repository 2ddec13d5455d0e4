// Where the source and the detector are in each view, for every kind of geometry.
// docs/geometry.md defines the frame.
#ifndef FDK_GEOMETRY_POSE_H
#define FDK_GEOMETRY_POSE_H

#include "geometry/selection.h"
#include "geometry/trajectory.h"

// Checks that the settings and the trajectory place every one of `views` stored views. The
// functions below need that. Here and below `trajectory` may be NULL.
bool placement_check(const struct settings *settings, const struct trajectory *trajectory,
                     int64_t views, struct error *error);

// With or without a last view that repeats the first.
bool steps_make_a_turn(double step_deg, int64_t views);

// Whether so many angles, this far from the least to the most, are half or all of a turn in
// radians.
bool seem_radians(int64_t views, double span);

// Names the stated options of a circular scan, which poses override.
void note_unused_circle(const struct settings *settings, const struct notes *notes);

// The angle by which the sample has turned in one of `views` stored views, with the start angle
// and the direction applied. As it rises, the side near the source moves to lower selected columns,
// whatever `--mirror` and `--axis` say. `--angle-step` wins over an `--arc` of no higher origin.
double view_angle_rad(const struct settings *settings, const struct trajectory *trajectory,
                      int64_t views, int64_t view);

// A stored view in the volume's frame, with its shift, the mirror and the axis's lie applied. A ray
// starts at the source and does not end at the detector, which may be a virtual one.
struct pose view_pose(const struct settings *settings, const struct trajectory *trajectory,
                      struct stack_shape stored, int64_t view);

// The same detector with the selected image's pixels.
struct pose selected_pose(const struct selection *selection, const struct pose *stored);

// The matrix from (x, y, z, 1) to (column w, row w, w), with w = 1 on the detector's plane. False
// if the pose is not finite or that plane holds the source.
bool pose_to_matrix(const struct pose *pose, double matrix[3][4]);

// Its inverse, for a matrix of any scale and sign: the detector lies where |w| = 1, on the side of
// the source that holds the world's origin. False if the matrix is not finite or has no source
// point, as in a parallel beam. Filtered views are backprojected with that w, so they keep the
// matrix's own 1 / w^2.
bool pose_from_matrix(double matrix[3][4], struct pose *pose);

// A circular scan's numbers in selected pixels, where the axis always runs along the columns.
struct circular_scan {
    double sod_mm, sdd_mm;
    double pixel_mm[2];        // from column to column, from row to row
    double principal_point[2]; // column, row
    double axis_column;        // where the axis crosses the principal point's row
    double roll_rad, pitch_rad, yaw_rad;
    bool mirrored; // the volume's x runs against the selected columns
};

// `--axis-column` is stored_position(selection, 0, axis_column), and `--roll` is the same angle in
// both images.
struct circular_scan circular_scan_of(const struct settings *settings,
                                      const struct selection *selection);

// How far the axis lies beside the principal ray, towards rising selected columns.
double axis_offset_mm(const struct circular_scan *scan);

#endif
