// Erosion, dilation and the count, on 64 pixels at a time, and the picture of a mask.

// Word number `word` of a row, with `outside` in every bit that is no pixel.
ulong padded_word(global const ulong *row, Extent extent, int word, ulong outside) {
    return word < 0 ? outside : row[word] | (outside & ~pixel_bits(extent, word));
}

// The 64 bits from bit `by` (0 to 63) of the pair.
ulong shifted_pair(ulong low, ulong high, uint by) {
    return low >> by | (high << 1) << (63 - by);
}

// A work-item gathers the inputs of one output word, so there are no races. Erosion is the
// dilation of the background: `flip` is all ones to erode and 0 to dilate. A span is
// (dx, dy, dz, length), and reaches no further than 31 pixels.
kernel void morph(global const ulong *input, Extent extent, global const int4 *spans,
                  uint span_count, ulong flip, ulong outside, global ulong *output) {
    input += own_start(word_count(extent));
    output += own_start(word_count(extent));
    uint index = get_global_id(0), row = index / extent.stride;
    int word = index % extent.stride;
    if (row >= row_count(extent)) {
        return;
    }
    ulong pixels = pixel_bits(extent, word), gathered = 0;
    for (uint i = 0; pixels != 0 && i < span_count; i++) {
        int4 span = spans[i];
        uint y = row % extent.height + span.y, z = row / extent.height + span.z;
        if (y >= extent.height || z >= extent.depth) {
            gathered |= outside ^ flip;
            continue;
        }
        global const ulong *from = input + (z * extent.height + y) * extent.stride;
        ulong own = padded_word(from, extent, word, outside) ^ flip;
        ulong next = padded_word(from, extent, word + 1, outside) ^ flip;
        ulong low, high;
        if (span.x < 0) {
            ulong previous = padded_word(from, extent, word - 1, outside) ^ flip;
            low = shifted_pair(previous, own, 64 + span.x);
            high = shifted_pair(own, next, 64 + span.x);
        } else {
            low = shifted_pair(own, next, span.x);
            high = next >> span.x;
        }
        for (int len = 1; len < span.w; len *= 2) {
            uint by = min(len, span.w - len);
            low |= shifted_pair(low, high, by);
            high |= high >> by;
        }
        gathered |= low;
    }
    output[index] = (gathered ^ flip) & pixels;
}

// Each work-item sums every so many words, and each work-group adds its sum once.
kernel void count(global const ulong *mask, uint words, global uint *header) {
    local uint group_sum;
    mask += own_start(words);
    header += own_start(HEADER_WORDS);
    if (get_local_id(0) == 0) {
        group_sum = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = 0;
    for (uint index = get_global_id(0); index < words; index += get_global_size(0)) {
        sum += popcount(mask[index]);
    }
    if (sum != 0) {
        atomic_add(&group_sum, sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_add(&header[HEADER_PIXELS], group_sum);
    }
}

// Whether a pixel is set in any plane. None outside the frame is.
bool is_covered(global const ulong *mask, Extent extent, uint x, uint y) {
    ulong bits = 0;
    for (uint z = 0; x < extent.width && y < extent.height && z < extent.depth; z++) {
        bits |= mask[(z * extent.height + y) * extent.stride + x / 64];
    }
    return bits >> (x % 64) & 1;
}

// A work-item for each pixel of one plane. Colours are RGBA bytes.
kernel void paint(global const ulong *mask, Extent extent, uint fill, uint edge,
                  global uint *overlay) {
    mask += own_start(word_count(extent));
    overlay += own_start(extent.width * extent.height);
    uint x = get_global_id(0) % extent.width, y = get_global_id(0) / extent.width, color = 0;
    if (y >= extent.height) {
        return;
    }
    if (is_covered(mask, extent, x, y)) {
        bool is_inner = is_covered(mask, extent, x - 1, y) && is_covered(mask, extent, x + 1, y) &&
                        is_covered(mask, extent, x, y - 1) && is_covered(mask, extent, x, y + 1);
        color = is_inner ? fill : edge;
    }
    overlay[get_global_id(0)] = color;
}
