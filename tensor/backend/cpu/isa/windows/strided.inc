// Vectors whose lanes lie some way apart in memory, for one float type.

// Loads from 1 to LANES elements that are `stride` apart. The other lanes are 0.
ALWAYS_INLINE Vec V(load_strided)(const Real *from, int64_t count, int64_t stride) {
    if (stride == 1)
        return V(load_first)(from, count);
    if (stride == 2) {
        int64_t reach = 2 * count - 1;
        if (count == LANES)
            return SHUFFLE(Mask, V(load)(from), V(load)(from + LANES - 1), ALTERNATE_LANES(0),
                           ALTERNATE_LANES(LANES + 1));
        Vec low = V(load_first)(from, ts_min(reach, LANES));
        Vec high = reach > LANES ? V(load_first)(from + LANES, reach - LANES) : (Vec){0};
        return SHUFFLE(Mask, low, high, ALTERNATE_LANES(0), ALTERNATE_LANES(LANES));
    }
#define LANE_AT(i) ((i) < count ? from[(i)*stride] : 0)
    return (Vec){EACH_LANE(LANE_AT, 0)};
#undef LANE_AT
}

// Whole vectors are stored without a mask, which is slow on some processors.
ALWAYS_INLINE void V(put)(Real *to, Vec v, int64_t count, bool adding) {
    if (count >= LANES)
        V(store)(to, adding ? v + V(load)(to) : v);
    else
        V(store_first)(to, adding ? v + V(load_first)(to, count) : v, count);
}

// Stores or adds `count` elements, taken from two vectors in turn.
ALWAYS_INLINE void V(put_interleaved)(Real *to, Vec even, Vec odd, int64_t count, bool adding) {
    V(put)(to, SHUFFLE(Mask, even, odd, ZIP_LANES(0, LANES)), count, adding);
    if (count > LANES) {
        Vec rest = SHUFFLE(Mask, even, odd, ZIP_LANES(LANES / 2, LANES));
        V(put)(to + LANES, rest, count - LANES, adding);
    }
}

ALWAYS_INLINE void V(store_strided)(Real *to, Vec v, int64_t count, int64_t stride) {
    if (stride == 1) {
        V(put)(to, v, count, false);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        to[i * stride] = v[i];
}

ALWAYS_INLINE void V(add_strided)(Real *to, Vec v, int64_t count, int64_t stride) {
    if (stride == 1) {
        V(put)(to, v, count, true);
    } else if (stride == 2 && count == LANES) {
        // Two whole vectors, which share an element that neither changes.
        Vec low = V(load)(to) + SHUFFLE(Mask, v, (Vec){0}, ZIP_LANES(0, LANES));
        Vec high = V(load)(to + LANES - 1) + SHUFFLE(Mask, (Vec){0}, v, ZIP_LANES(LANES / 2, LANES));
        V(store)(to, low);
        V(store)(to + LANES - 1, high);
    } else if (stride == 2) {
        V(put_interleaved)(to, v, (Vec){0}, 2 * count - 1, true);
    } else {
        for (int64_t i = 0; i < count; i++)
            to[i * stride] += v[i];
    }
}

// Clears the first lanes. The last vector of a row is moved back to be whole, and must not add anything twice.
ALWAYS_INLINE Vec V(without_first)(Vec v, int64_t count) {
    return (Vec)((Mask)v & ~V(first)(count));
}
