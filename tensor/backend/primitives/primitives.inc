// The work that a backend does whole, as PRIMITIVE(NAME, name) and CHECK(NAME, name). A comment gives the inputs, any
// attributes after a semicolon, and the results if there are several. The attributes are declared beside this file.

// ---- Fusion
PRIMITIVE(PIPELINE, pipeline) // any; PipelineAttrs, of compile/ir/pipeline.h -> any

// ---- Shape
PRIMITIVE(COPY, copy)                 // x
PRIMITIVE(NARROW, narrow)             // i64 that fit the result's dtype
PRIMITIVE(CONCAT, concat)             // parts...; ConcatAttrs
PRIMITIVE(JOIN_STRINGS, join_strings) // a, b, which broadcast
PRIMITIVE(RANGE, range)               // RangeAttrs
CHECK(FITS, fits)                     // i64; CastAttrs
CHECK(GUARD, guard)                   // x, a bool that must be false; GuardAttrs

// ---- Index
PRIMITIVE(GATHER, gather)         // whole, keys...; Selection
PRIMITIVE(PUT, put)               // whole, value, keys...; Selection
PRIMITIVE(PUT_ADD, put_add)       // likewise
PRIMITIVE(COUNT_TRUE, count_true) // mask
PRIMITIVE(LIST_TRUE, list_true)   // mask
PRIMITIVE(COMPRESS, compress)     // x, a mask of its shape
PRIMITIVE(ADD_ROWS, add_rows)     // ids, rows; the height
PRIMITIVE(GROUP_IDS, group_ids)   // ids, the order that sorts them -> the distinct ids, each id's position among them
CHECK(KEYS, keys)                 // as GATHER or PUT
CHECK(RISING, rising)             // a matrix of indices, whose rows must rise strictly
CHECK(ROW_IDS, row_ids)           // as ADD_ROWS

// ---- Reduce
PRIMITIVE(SCAN, scan)                       // factors, terms or both; ScanAttrs
PRIMITIVE(SLIDING_SUM, sliding_sum)         // f64; SlidingAttrs
PRIMITIVE(SLIDING_ARGMAX, sliding_argmax)   // x of a real dtype; SlidingAttrs
PRIMITIVE(SORT, sort)                       // x of a real dtype, perhaps ranks; SortAttrs
PRIMITIVE(ARGSORT, argsort)                 // x, perhaps ranks; SortAttrs
PRIMITIVE(SEARCH, search)                   // values, x; SearchAttrs
PRIMITIVE(RANK_DISTINCT, rank_distinct)     // a vector -> each element's rank among the distinct ones
PRIMITIVE(FIRST_POSITIONS, first_positions) // ranks
PRIMITIVE(COUNT_IDS, count_ids)             // bools or integers that fit i64; it fails at one that is out of range
PRIMITIVE(HISTOGRAM, histogram)             // x, edges of f64, i64 or u64
CHECK(EDGES, edges)                         // as HISTOGRAM
CHECK(FRACTIONS, fractions)                 // f64 that must be from 0 to 1

// ---- Products
PRIMITIVE(MATMUL, matmul)                 // a, b, which for f32 may be f16 or bf16; Transposes
PRIMITIVE(CHECKED_MATMUL, checked_matmul) // likewise, of i64 whose sums must not overflow

// ---- Networks
PRIMITIVE(CONV, conv)                             // input, kernel; ConvGeometry
PRIMITIVE(CONV_INPUT_GRAD, conv_input_grad)       // kernel, output; ConvGeometry
PRIMITIVE(CONV_KERNEL_GRAD, conv_kernel_grad)     // input, output; ConvGeometry
PRIMITIVE(MAX_POOL, max_pool)                     // x, perhaps other values to take at its argmax; Window
PRIMITIVE(MAX_POOL_GRAD, max_pool_grad)           // x, dy; Window
PRIMITIVE(AVG_POOL, avg_pool)                     // x; Window
PRIMITIVE(AVG_POOL_GRAD, avg_pool_grad)           // dy; Window
PRIMITIVE(SOFTMAX, softmax)                       // x; the axis, an int
PRIMITIVE(LOG_SOFTMAX, log_softmax)               // likewise
PRIMITIVE(SOFTMAX_GRAD, softmax_grad)             // y, dy; the axis
PRIMITIVE(LOG_SOFTMAX_GRAD, log_softmax_grad)     // likewise
PRIMITIVE(CROSS_ENTROPY, cross_entropy)           // logits, ids; LossReduction
PRIMITIVE(CROSS_ENTROPY_GRAD, cross_entropy_grad) // logits, ids, one weight or one for each row
PRIMITIVE(NORMALIZE, normalize)                   // x, perhaps a gain and a bias; NormAttrs
PRIMITIVE(NORMALIZE_GRAD, normalize_grad)         // x, dy, perhaps a gain; NormAttrs
PRIMITIVE(ATTENTION, attention)                   // q, k, v, perhaps a mask; Masking
PRIMITIVE(ATTENTION_GRAD, attention_grad)         // q, k, v, dy, perhaps a mask; Masking -> dq, dk, dv
PRIMITIVE(EMBEDDING_LOOKUP, embedding_lookup)     // ids, shards...
PRIMITIVE(EMBEDDING_BAG, embedding_bag)           // table, ids, bounds, perhaps weights; BagAttrs
PRIMITIVE(BAG_ARGMAX, bag_argmax)                 // likewise: each maximum's position in the table, or NO_ROW
PRIMITIVE(BAG_LINKS, bag_links)                   // likewise -> the LINK_ vectors
PRIMITIVE(RENORM, renorm)                         // table, ids; NormLimit
PRIMITIVE(SPREAD_ROWS, spread_rows)               // x, weights, from, to; the height
PRIMITIVE(DOT_ROWS, dot_rows)                     // a, b, from, to
PRIMITIVE(OPTIM_STEP, optim_step)                 // gradient, perhaps its ids; OptimAttrs -> the state, in place
CHECK(LABELS, labels)                             // as CROSS_ENTROPY
CHECK(SHARD_IDS, shard_ids)                       // as EMBEDDING_LOOKUP
CHECK(BAGS, bags)                                 // as EMBEDDING_BAG
CHECK(TABLE_IDS, table_ids)                       // as RENORM

// ---- Random
PRIMITIVE(UNIFORM, uniform)                   // DrawAttrs
PRIMITIVE(NORMAL, normal)                     // DrawAttrs
PRIMITIVE(TRUNCATED_NORMAL, truncated_normal) // DrawAttrs
PRIMITIVE(RANDOM_INTEGERS, random_integers)   // DrawAttrs
PRIMITIVE(PERMUTATION, permutation)           // DrawAttrs
PRIMITIVE(RANDOM_MASK, random_mask)           // DrawAttrs
PRIMITIVE(CATEGORICAL, categorical)           // weights, f64 uniforms; whether the weights are logarithms, a bool
PRIMITIVE(POISSON, poisson)                   // f64 rates; Random
PRIMITIVE(LOG_GAMMA, log_gamma)               // f64 concentrations; Random
PRIMITIVE(LOG_GAMMA_SLOPE, log_gamma_slope)   // concentrations a, the logarithms of variates, digamma(a + 1)

// ---- Linear algebra, on stacks of matrices
PRIMITIVE(FFT, fft)                     // x; FftAttrs
PRIMITIVE(SOLVE, solve)                 // a, b; SystemAttrs
PRIMITIVE(INVERSE, inverse)             // a; SystemAttrs
PRIMITIVE(LEAST_SQUARES, least_squares) // a, b
PRIMITIVE(DET, det)                     // a
PRIMITIVE(SLOGDET, slogdet)             // a -> the sign, the logarithm of the magnitude
PRIMITIVE(COFACTORS, cofactors)         // a
PRIMITIVE(CHOLESKY, cholesky)           // a
PRIMITIVE(QR, qr)                       // a -> q, r
PRIMITIVE(EIGH, eigh)                   // a -> values, vectors
PRIMITIVE(SVD, svd)                     // a -> u, s, vᴴ
