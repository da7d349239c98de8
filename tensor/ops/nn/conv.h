// Convolution and pooling of images [batch, channels, height, width], or of one image without the first axis.
// Each pair of numbers is for the height and the width.
#ifndef TENSOR_OPS_NN_CONV_H
#define TENSOR_OPS_NN_CONV_H

#include "tensor/graph/op.h"

typedef struct {
    int64_t stride[2], padding[2], dilation[2], groups;
    bool same_size; // in place of `padding`: as much as keeps the image's size, with any odd one at the end
} ConvOptions;

// PyTorch's conv2d, which does not flip the kernel [filters, channels / groups, height, width].
Tensor *ts_conv2d(Tensor *x, Tensor *kernel, const ConvOptions *options);

// Adds one number to each channel.
Tensor *ts_add_channel_bias(Tensor *x, Tensor *bias);

// Windows that would reach past the edge are left out. The gradient of a maximum goes to the first of equal elements.
Tensor *ts_max_pool2d(Tensor *x, const int64_t size[2], const int64_t stride[2]);
Tensor *ts_avg_pool2d(Tensor *x, const int64_t size[2], const int64_t stride[2]);

#endif
