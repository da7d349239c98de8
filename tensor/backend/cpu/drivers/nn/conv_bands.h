// How a direct convolution lays out a band of its input, so that what each tap sees is one contiguous row.
//
// The band is copied with its padding, and each plane of the copy is seen as one long row. What a tap sees at all the
// positions is then that row, shifted. The output has the padded width too, until it is copied out.
//
// With a stride, each *phase* of the input is a plane of its own: for a stride of 2, the even and the odd columns of
// the even and the odd rows. A tap keeps to one phase, and moves through it by one *cell* for each position.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_CONV_BANDS_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_CONV_BANDS_H

#include "tensor/backend/cpu/kernels/window.h"

typedef struct {
    WindowAxis along;
    int64_t phases;      // that some tap sees. Tap t has phase t % phases
    int64_t reach;       // the greatest shift, in cells
    int64_t band, bands; // how many positions a band has at most, and how many bands there are
    int64_t cells;       // from one line to the next
} BandAxis;

// A band is a rectangle of the positions. Small images go several to a band, one below the other.
typedef struct {
    ConvGeometry g;
    BandAxis y, x;
    int64_t bytes; // of an element
    int64_t band_images, bands;
    int64_t length; // of the longest shifted rows
    int64_t plane;  // the elements from one phase of a channel to the next
} BandLayout;

typedef struct {
    int64_t image, images;
    WindowRegion region;
    int64_t length; // of its shifted rows
} Band;

// Gives false if the taps lie so far apart that the bands would be mostly margins.
bool ts_lay_out_bands(BandLayout *layout, const ConvGeometry *geometry, int64_t bytes);

Band ts_band_at(const BandLayout *layout, int64_t number);

static inline bool ts_has_whole_images(const BandLayout *layout) {
    return layout->y.bands == 1 && layout->x.bands == 1;
}

// The elements that a band of one group takes.
static inline int64_t ts_band_elements(const BandLayout *layout) {
    return layout->g.channels * layout->y.phases * layout->x.phases * layout->plane;
}

// Where the row of each channel and tap starts.
void ts_list_shifts(const BandLayout *layout, int64_t *shifts);

// Copies what the window sees of one group in a band. The padding is not written, and must be zeros already.
void ts_load_band(const BandLayout *layout, const Band *band, int64_t group, const char *input, char *planes);

// About what that reads.
Lookahead ts_band_ahead(const BandLayout *layout, const Band *band, int64_t group, const char *input);

// Rounds up to an odd number of cache lines, so that rows of that length spread over all the sets of a cache.
int64_t ts_odd_lines(int64_t elements, int64_t bytes);

#endif
