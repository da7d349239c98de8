// The error function at every 64th from 0 to where it rounds to 1. Its f64 loop goes on from the nearest of them.
#ifndef TENSOR_BACKEND_CPU_KERNELS_ERF_POINTS_H
#define TENSOR_BACKEND_CPU_KERNELS_ERF_POINTS_H

typedef struct {
    double value, lost;  // erf(r), and what rounding took from it
    double slope_excess; // erf'(r) - 1, which near 0 keeps three more bits than the slope would
} ErfPoint;

enum { ERF_POINTS_PER_UNIT = 64, ERF_LAST_POINT = 380 };

extern const ErfPoint ts_erf_points[ERF_LAST_POINT + 1];

#endif
