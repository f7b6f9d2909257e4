// The exact squared distance from each pixel to the background, up to UINT_MAX. What lies beyond
// the frame is not background. These kernels take one plane, not a stack.

// The distance along a row that has no background.
enum { NO_BACKGROUND = 0xffff };
// How many rows `near_distances` looks up and down.
enum { NEAR_ROWS = 128 };

// The distance to the nearest background in the pixel's own row.
kernel void row_distances(global const ulong *mask, Extent extent, global ushort *in_row) {
    Octet octet = own_octet(extent);
    if (!has_pixels(octet, extent)) {
        return;
    }
    mask += own_start(word_count(extent)) + octet.row * extent.stride;
    uint own = octet.first / 64, shift = octet.first % 64;
    uint gaps = (~mask[own] & pixel_bits(extent, own)) >> shift & 255;
    // The nearest background on either side of these eight pixels, if they need it.
    int left = -2 * NO_BACKGROUND, right = 2 * NO_BACKGROUND;
    if (gaps != 255) {
        uint word = own;
        ulong clear = ~mask[word] & ((1UL << shift) - 1);
        while (clear == 0 && word > 0) {
            clear = ~mask[--word];
        }
        left = clear != 0 ? (int)(64 * word + 63 - clz(clear)) : left;
        word = own;
        clear = ~mask[word] & pixel_bits(extent, word) & ~0UL << shift << 8;
        while (clear == 0 && ++word < extent.stride) {
            clear = ~mask[word] & pixel_bits(extent, word);
        }
        right = clear != 0 ? (int)(64 * word + lowest_bit(clear)) : right;
    }
    ushort8 distances = 0;
    for (int x = octet.first; x < octet.first + 8 && gaps != 255; x++) {
        uint ahead = gaps >> x % 8;
        left = ahead & 1 ? x : left;
        int to_right = ahead != 0 ? (int)lowest_bit(ahead) : right - x;
        distances = with_next(distances, min(min(x - left, to_right), (int)NO_BACKGROUND));
    }
    store_keys(distances, in_row, extent, octet);
}

uint square_in_row(uint distance) {
    return distance == NO_BACKGROUND ? UINT_MAX : distance * distance;
}

// Looks up and down from each pixel until no row can have nearer background. If it has to give up
// before that, it marks its column in `is_far`.
kernel void near_distances(global const ushort *in_row, Extent extent, global uint *distances,
                           global uint *is_far) {
    in_row += own_start(pixel_count(extent));
    FOR_OWN_PIXELS(pixel, extent) {
        uint index = pixel.y * extent.width + pixel.x;
        uint best = square_in_row(in_row[index]);
        if (best > 1) {
            uint above = pixel.y, below = extent.height - 1 - above, dy = 1;
            for (; dy * dy < best && dy <= NEAR_ROWS; dy++) {
                // A row that is out of reach gives way to a nearer one, which changes nothing.
                uint up = in_row[index - min(dy, above) * extent.width];
                uint down = in_row[index + min(dy, below) * extent.width];
                best = min(best, add_sat(square_in_row(min(up, down)), dy * dy));
            }
            if (dy * dy < best) {
                atomic_or(&is_far[own_start(extent.width) + pixel.x], 1);
            }
        }
        distances[own_start(pixel_count(extent)) + index] = best;
    }
}

// The squared distance from row `y` of a column to the nearest background in row `source`.
long parabola(global const ushort *column, uint width, int source, int y) {
    return (long)(y - source) * (y - source) + square_in_row(column[source * width]);
}

// Does a marked column again, as the lower envelope of its rows' parabolas, and clears the mark.
// This takes the same time for each pixel, however far the background is. For each parabola, the
// column of `envelopes` holds its row, and in the high half the first row in which it is the
// lowest.
kernel void far_distances(global const ushort *in_row, Extent extent, global uint *distances,
                          global uint *is_far, global uint *envelopes) {
    uint x = get_global_id(0), width = extent.width;
    is_far += own_start(width);
    if (x >= width || is_far[x] == 0) {
        return;
    }
    is_far[x] = 0;
    in_row += own_start(pixel_count(extent)) + x;
    distances += own_start(pixel_count(extent)) + x;
    envelopes += own_start(pixel_count(extent)) + x;
    int count = 0, height = extent.height;
    for (int y = 0; y < height; y++) {
        long from = 0;
        for (; count > 0; count--) {
            uint last = envelopes[(count - 1) * width];
            int source = last & 0xffff, start = last >> 16;
            if (parabola(in_row, width, y, start) > parabola(in_row, width, source, start)) {
                long lead = parabola(in_row, width, y, 0) - parabola(in_row, width, source, 0);
                from = 1 + lead / (2 * (y - source));
                break;
            }
        }
        if (from < height) {
            envelopes[count++ * width] = (uint)from << 16 | y;
        }
    }
    for (int y = height - 1; y >= 0; y--) {
        uint last = envelopes[(count - 1) * width];
        distances[y * width] = min(parabola(in_row, width, last & 0xffff, y), (long)UINT_MAX);
        count -= y == last >> 16;
    }
}
