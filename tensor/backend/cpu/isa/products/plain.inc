// A matrix product in plain loops, for the compiler to vectorise. plain.c includes this for each NAME and Element.

// Adds the product of a and one block of b, whose rows are contiguous.
static void ISA_PASTE(NAME, block)(const Gemm *g) {
    const int64_t n = g->n;
    const int64_t k = g->k;
    const int64_t a_column = g->a.column;
    const int64_t b_row = g->b.row;
    for (int64_t i = 0; i < g->m; i++) {
        const Element *a = (const Element *)g->a.data + i * g->a.row;
        const Element *b = g->b.data;
        Element *c = (Element *)g->c + i * g->c_row;
        for (int64_t p = 0; p < k; p++, b += b_row) {
            const Element x = a[p * a_column];
            INDEPENDENT
            for (int64_t j = 0; j < n; j++)
                c[j] = (Element)MULTIPLY_ADD(c[j], x, b[j]);
        }
    }
}

void NAME(const Gemm *g) {
    enum { WIDTH = PLAIN_ROW_BYTES / sizeof(Element) };
    _Alignas(CACHE_LINE) Element packed[PLAIN_DEPTH][WIDTH];
    for (int64_t i = 0; i < g->m && !g->accumulate; i++)
        memset((Element *)g->c + i * g->c_row, 0, (size_t)g->n * sizeof(Element));
    for (int64_t j = 0; j < g->n; j += WIDTH) {
        for (int64_t p = 0; p < g->k; p += PLAIN_DEPTH) {
            Gemm block = {.m = g->m,
                          .n = ts_min(WIDTH, g->n - j),
                          .k = ts_min(PLAIN_DEPTH, g->k - p),
                          .a = ts_matrix_from(g->a, 0, p, sizeof(Element)),
                          .b = {packed, WIDTH, 1},
                          .c = (Element *)g->c + j,
                          .c_row = g->c_row,
                          .accumulate = true};
            const Element *b = ts_matrix_from(g->b, p, j, sizeof(Element)).data;
            for (int64_t row = 0; row < block.k; row++)
                for (int64_t column = 0; column < block.n; column++)
                    packed[row][column] = b[row * g->b.row + column * g->b.column];
            for (int64_t row = 0; row < block.k && g->subtract; row++)
                for (int64_t column = 0; column < block.n; column++)
                    packed[row][column] = (Element)-packed[row][column];
            ISA_PASTE(NAME, block)(&block);
        }
    }
}

#undef NAME
#undef Element
