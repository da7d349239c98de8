// The page of a drawing, and what surrounds its data: titles, ticks and the labels of categories.
#include "stdlib/plot/drawing.h"
#include "tensor/formats/text/number.h"

enum {
    TITLE_SIZE = 16,
    TITLE_ROOM = 26,
    AXIS_TITLE_SIZE = 13,
    AXIS_TITLE_ROOM = 24,
    LABEL_GAP = 8,        // between labels that stand side by side
    MIN_NAME_SIZE = 8,    // of the font of crowded labels, before they are thinned
    MAX_SHORT_LABEL = 40, // labels this narrow are not slanted if they have to be thinned anyway
    NUMBER_PITCH = 28,    // the least from one numbered row or column with a label to the next
};

// From one line of text to the next, as a multiple of the size of the font.
static const double LINE_SPACING = 1.2;

void draw_text(const Sheet *sheet, CanvasPoint point, TextAnchor anchor, const char *text) {
    sheet->canvas->class->text(sheet->canvas, point, (TextStyle){FONT_SIZE, anchor, 0, TEXT_COLOUR}, text);
}

void draw_label(const Sheet *sheet, CanvasPoint point, TextAnchor anchor, int angle, const FittedLabel *label) {
    if (label->text[0])
        sheet->canvas->class->text(sheet->canvas, point, (TextStyle){label->size, anchor, angle, TEXT_COLOUR},
                                   label->text);
}

void draw_rule(const Sheet *sheet, CanvasPoint from, CanvasPoint to, Colour colour) {
    sheet->canvas->class->rule(sheet->canvas, from, to, colour);
}

void draw_filled_box(const Sheet *sheet, CanvasBox box, MarkStyle style) {
    Canvas *canvas = sheet->canvas;
    canvas->class->begin_marks(canvas, style);
    canvas->class->box(canvas, box);
    canvas->class->end_marks(canvas);
}

void draw_x_tick(const Sheet *sheet, double x, const char *label) {
    double y = sheet->area.bottom;
    draw_rule(sheet, (CanvasPoint){x, y}, (CanvasPoint){x, y + TICK_LENGTH}, AXIS_COLOUR);
    draw_text(sheet, (CanvasPoint){x, y + LINE_HEIGHT}, ANCHOR_MIDDLE, label);
}

void draw_y_tick(const Sheet *sheet, double y, const char *label) {
    double x = sheet->area.left;
    draw_rule(sheet, (CanvasPoint){x - TICK_LENGTH, y}, (CanvasPoint){x, y}, AXIS_COLOUR);
    draw_text(sheet, (CanvasPoint){x - TICK_GAP, y + FONT_SIZE / 3.0}, ANCHOR_END, label);
}

static double widest_label(Categories categories) {
    if (!categories.names) {
        char last[TS_NUMBER_MAX];
        ts_format_int(last, categories.count - 1);
        return text_width(last, FONT_SIZE);
    }
    double widest = 0;
    for (int64_t i = 0; i < categories.count && !ts_interrupt_requested(); i++)
        widest = fmax(widest, label_of_name(categories.names[i]).width);
    return widest;
}

// Labels every so many categories by number.
static void draw_numbers(const Sheet *sheet, int64_t count, bool across) {
    const CanvasBox *area = &sheet->area;
    double slot = (across ? area->right - area->left : area->bottom - area->top) / (double)count;
    double pitch = NUMBER_PITCH;
    if (across)
        pitch = fmax(pitch, widest_label((Categories){NULL, count}) + 2 * LABEL_GAP);
    int64_t step = (int64_t)axis_round_step(fmax(fmin(pitch / slot, (double)count), 1));
    for (int64_t i = 0; i < count; i += step) {
        char label[TS_NUMBER_MAX];
        ts_format_int(label, i);
        if (across)
            draw_x_tick(sheet, area->left + ((double)i + 0.5) * slot, label);
        else
            draw_y_tick(sheet, area->top + ((double)i + 0.5) * slot, label);
    }
}

// Labels that lie one upon another, `pitch` apart, are set smaller if they then all fit, and are otherwise thinned.
typedef struct {
    double size;
    int64_t step;
} LabelStack;

static LabelStack stack_labels(double pitch) {
    double size = pitch / LINE_SPACING;
    if (size >= MIN_NAME_SIZE)
        return (LabelStack){size, 1};
    return (LabelStack){FONT_SIZE, (int64_t)ceil(FONT_SIZE / size)};
}

double row_labels_width(Categories rows) {
    return widest_label(rows) + TICK_GAP;
}

void draw_row_labels(const Sheet *sheet, Categories rows) {
    if (!rows.names) {
        draw_numbers(sheet, rows.count, false);
        return;
    }
    double slot = (sheet->area.bottom - sheet->area.top) / (double)rows.count;
    LabelStack stack = stack_labels(slot);
    for (int64_t i = 0; i < rows.count; i += stack.step) {
        FittedLabel label = label_of_name(rows.names[i]);
        label.size = fmin(label.size, stack.size);
        double y = sheet->area.top + slot * ((double)i + 0.5);
        if (stack.step > 1)
            draw_rule(sheet, (CanvasPoint){sheet->area.left - TICK_LENGTH, y}, (CanvasPoint){sheet->area.left, y},
                      AXIS_COLOUR);
        draw_label(sheet, (CanvasPoint){sheet->area.left - TICK_GAP, y + label.size / 3}, ANCHOR_END, 0, &label);
    }
}

ColumnLabels plan_column_labels(Categories columns, double width) {
    ColumnLabels plan = {.widest = widest_label(columns), .depth = LINE_HEIGHT};
    double slot = width / (double)ts_max(columns.count, 1);
    bool stays_upright = stack_labels(slot * M_SQRT1_2).step > 1 && plan.widest <= MAX_SHORT_LABEL;
    plan.slanted = columns.names && plan.widest + LABEL_GAP > slot && !stays_upright;
    if (!plan.slanted)
        return plan;
    plan.depth = LINE_HEIGHT + plan.widest * M_SQRT1_2 - TICK_LENGTH;
    // Making room for the labels narrows the slots, though never to less than half.
    for (int64_t i = 0; i < columns.count && (double)i * slot / 2 < plan.widest && !ts_interrupt_requested(); i++) {
        double reach = (label_of_name(columns.names[i]).width + FONT_SIZE / 2.0) * M_SQRT1_2;
        plan.overhang = fmax(plan.overhang, reach - ((double)i + 0.5) * slot / 2);
    }
    return plan;
}

void draw_column_labels(const Sheet *sheet, Categories columns, const ColumnLabels *plan) {
    if (!columns.names) {
        draw_numbers(sheet, columns.count, true);
        return;
    }
    double bottom = sheet->area.bottom;
    double slot = (sheet->area.right - sheet->area.left) / (double)ts_max(columns.count, 1);
    LabelStack stack = {FONT_SIZE, (int64_t)ceil((plan->widest + LABEL_GAP) / slot)};
    if (plan->slanted)
        stack = stack_labels(slot * M_SQRT1_2);
    for (int64_t i = 0; i < columns.count; i += stack.step) {
        FittedLabel label = label_of_name(columns.names[i]);
        label.size = fmin(label.size, stack.size);
        double x = sheet->area.left + slot * ((double)i + 0.5);
        if (stack.step > 1)
            draw_rule(sheet, (CanvasPoint){x, bottom}, (CanvasPoint){x, bottom + TICK_LENGTH}, AXIS_COLOUR);
        if (plan->slanted)
            draw_label(sheet, (CanvasPoint){x + 3, bottom + LINE_HEIGHT - TICK_LENGTH}, ANCHOR_END, -45, &label);
        else
            draw_label(sheet, (CanvasPoint){x, bottom + LINE_HEIGHT}, ANCHOR_MIDDLE, 0, &label);
    }
}

// The middle of a label that is as near to the middle of a stretch as the page allows.
static double centred(const FittedLabel *label, double from, double to, double page_end) {
    double margin = (SHEET_MARGIN + label->width) / 2;
    return fmax(fmin((from + to) / 2, page_end - margin), margin);
}

static int page_height(const Figure *figure) {
    enum { FEW_ROWS = 12 };
    bool is_flat = figure->rows.count < figure->columns.count && figure->rows.count <= FEW_ROWS;
    return figure->kind == FIGURE_HEATMAP && !is_flat ? HEATMAP_HEIGHT : SHEET_HEIGHT;
}

void draw_axis_titles(const Sheet *sheet, double below, double beside) {
    const CanvasBox *area = &sheet->area;
    FittedLabel label = label_fitted(sheet->figure->x_label, AXIS_TITLE_SIZE, SHEET_WIDTH - 2 * SHEET_MARGIN);
    CanvasPoint point = {centred(&label, area->left, area->right, SHEET_WIDTH), area->bottom + below + AXIS_TITLE_ROOM};
    draw_label(sheet, point, ANCHOR_MIDDLE, 0, &label);
    // It may reach as far beyond the area's top as beyond its bottom, but not into the title.
    double room = area->bottom - area->top + 2 * LABEL_GAP;
    label = label_fitted(sheet->figure->y_label, AXIS_TITLE_SIZE, fmax(room, SHEET_HEIGHT / 3.0));
    point.x = area->left - beside - (AXIS_TITLE_ROOM - AXIS_TITLE_SIZE);
    point.y = centred(&label, area->top, area->bottom, page_height(sheet->figure));
    draw_label(sheet, point, ANCHOR_MIDDLE, -90, &label);
}

static bool draw_sheet(Canvas *canvas, const Figure *figure) {
    CanvasBox page = {SHEET_MARGIN, SHEET_MARGIN, SHEET_WIDTH - SHEET_MARGIN, page_height(figure) - SHEET_MARGIN};
    Sheet sheet = {figure, canvas, page};
    if (ts_string_length(figure->title) > 0) {
        FittedLabel title = label_fitted(figure->title, TITLE_SIZE, page.right - page.left);
        draw_label(&sheet, (CanvasPoint){SHEET_WIDTH / 2.0, page.top + TITLE_SIZE / 2.0 + 2}, ANCHOR_MIDDLE, 0, &title);
        sheet.area.top += TITLE_ROOM;
    }
    if (ts_string_length(figure->x_label) > 0)
        sheet.area.bottom -= AXIS_TITLE_ROOM;
    if (ts_string_length(figure->y_label) > 0)
        sheet.area.left += AXIS_TITLE_ROOM;
    switch (figure->kind) {
    case FIGURE_IMAGE: return draw_image(&sheet);
    case FIGURE_HEATMAP: return draw_heatmap(&sheet);
    default: return draw_chart(&sheet);
    }
}

bool figure_draw(const Figure *figure, const CanvasClass *class, Sink *out, int32_t *missing_character) {
    Canvas *canvas = ts_alloc_zeroed(1, class->bytes);
    if (!canvas)
        return false;
    *canvas = (Canvas){.class = class, .out = out};
    bool ok = class->start(canvas, SHEET_WIDTH, page_height(figure));
    if (ok)
        ok = class->finish(canvas, draw_sheet(canvas, figure) && ts_keep_going());
    *missing_character = canvas->missing_character;
    ts_free(canvas);
    return ok && ts_sink_ok(out);
}
