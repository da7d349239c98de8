// Draws a figure in characters. characters.c draws series, character_pictures.c images and heat maps, and text_page.c
// what is around either.
#ifndef STDLIB_PLOT_CHARACTERS_H
#define STDLIB_PLOT_CHARACTERS_H

#include "interpreter/display/terminal.h"
#include "stdlib/plot/figure.h"

bool figure_draw_terminal(const Figure *figure, const Terminal *terminal, Sink *out);

enum { PAGE_MAX_COLUMNS = 100, PAGE_MIN_WIDTH = 10, PAGE_MAX_LABEL_WIDTH = 24 };

typedef struct {
    const Figure *figure;
    const Terminal *terminal;
    Sink *out;
    int columns;
    bool uses_markers; // series have markers, not colours
} TextPage;

bool print_chart(const TextPage *page);
void print_bars(const TextPage *page);
void print_image(const TextPage *page);
void print_heatmap(const TextPage *page);

// As terminal_write_visible.
int print_string(Sink *out, const String *string, int width);

// Pads a string on the left to that width.
void print_to_right(const TextPage *page, const String *string, int width);

// A line with the text in the middle of the `width` columns after `left`. An empty text takes no line.
void print_centred(const TextPage *page, const String *string, Ink ink, int left, int width);

// The title, and below it `y_label`, which stands above its axis.
void print_heading(const TextPage *page, int left, int width);

static inline void page_ink(const TextPage *page, Ink ink) {
    terminal_ink(page->terminal, page->out, ink);
}

#endif
