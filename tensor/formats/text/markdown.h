// Text in a Markdown table.
#ifndef TENSOR_FORMATS_TEXT_MARKDOWN_H
#define TENSOR_FORMATS_TEXT_MARKDOWN_H

#include "tensor/formats/io/sink.h"

// Writes a cell that is shown as the text itself: nothing in it ends the cell or the row, or is taken for markup.
void ts_write_markdown_text(Sink *sink, const char *text, size_t length);

#endif
