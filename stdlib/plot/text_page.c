#include "stdlib/plot/characters.h"

int print_string(Sink *out, const String *string, int width) {
    return terminal_write_visible(out, ts_string_bytes(string), ts_string_length(string), 0, width);
}

void print_to_right(const TextPage *page, const String *string, int width) {
    terminal_repeat(page->out, " ", width - print_string(NULL, string, width));
    print_string(page->out, string, width);
}

void print_centred(const TextPage *page, const String *string, Ink ink, int left, int width) {
    if (ts_string_length(string) == 0)
        return;
    int length = print_string(NULL, string, page->columns);
    terminal_repeat(page->out, " ", (int)ts_min(left + (width - length) / 2, page->columns - length));
    page_ink(page, ink);
    print_string(page->out, string, page->columns);
    page_ink(page, INK_PLAIN);
    ts_sink_text(page->out, "\n");
}

void print_heading(const TextPage *page, int left, int width) {
    print_centred(page, page->figure->title, INK_BOLD, left, width);
    print_centred(page, page->figure->y_label, INK_PLAIN, 0, left);
}

bool figure_draw_terminal(const Figure *figure, const Terminal *terminal, Sink *out) {
    TextPage page = {figure, terminal, out, (int)ts_min(terminal->columns, PAGE_MAX_COLUMNS),
                     .uses_markers = figure->series_count > 1 && !terminal->colour};
    if (figure->kind == FIGURE_IMAGE)
        print_image(&page);
    else if (figure->kind == FIGURE_HEATMAP)
        print_heatmap(&page);
    else if (figure->kind == FIGURE_BAR)
        print_bars(&page);
    else if (!print_chart(&page))
        return false;
    return ts_keep_going() && ts_sink_ok(out);
}
