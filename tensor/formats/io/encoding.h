// Text encodings. The parsers see only UTF-8, and iconv converts anything else on its way to them.
//
// An input has one encoding: the one that is named, or else the one of its byte-order mark, or else UTF-8 if it is
// that, and Windows-1252 if not. The last is a guess, and gets a warning.
//
// A reader of the whole text first tries the bytes as they are, which costs UTF-8 nothing but a check, and starts again
// if the check fails. A stream cannot start again. It decides at its first byte that is not ASCII, by what has arrived
// then, since the ASCII before that reads the same either way.
//
// So a stream can find a bad byte after it has given out UTF-8, and so can a text with UTF-8's byte-order mark. It then
// stays UTF-8, and such a byte is read as in Windows-1252, with a warning.
//
// A function that takes `Input **` may put a decoder in the input's place, and leaves an input for the caller to close
// even if it fails.
#ifndef TENSOR_FORMATS_IO_ENCODING_H
#define TENSOR_FORMATS_IO_ENCODING_H

#include "tensor/formats/io/blob.h"

enum { TS_MAX_ENCODING_NAME = 63 };

// A name that iconv knows. An empty one stands for none.
typedef struct {
    char name[TS_MAX_ENCODING_NAME + 1];
} Encoding;

bool ts_encoding_named(const char *name, Encoding *encoding);

// The first step for any text. It decodes a named encoding, or UTF-16 that has a byte-order mark, and skips that mark.
// Bytes that are not valid in a named encoding are an error.
bool ts_decode_declared(Input **input, const Encoding *encoding);

// The second step, for a reader that gives out its results as the text arrives.
bool ts_decode_stream(Input **input);

// The second step, for a reader of the whole text. These say whether what is in the window, or the blob that was made
// of the input, shows that it must start again.
bool ts_window_needs_decoding(const Input *input);
bool ts_blob_needs_decoding(const Input *input, Blob *blob, bool *needs);

// The input to start again from. `blob` is what was made of the first input, or NULL if that has not been consumed.
Input *ts_decode_again(Input *input, Blob *blob);

// Converts Windows-1252 that is in memory, without a warning.
String *ts_decode_windows_1252(const char *text, size_t length);

#endif
