// The steps from plane to plane. A plane has a 16-bit key for each pixel, without padding.

// `pixel` has a word with the reference in its high half and the dark level in its low, and a gain
// in 65,536ths.
uint corrected(uint key, uint2 pixel, uint ceiling) {
    ulong product = (ulong)sub_sat(key, pixel.x & 0xffff) * pixel.y;
    return abs_diff(min((uint)((product + 32768) >> 16), ceiling), pixel.x >> 16);
}

// `pixels` are those of one plane.
kernel void correct(global ushort *plane, Extent extent, global const uint2 *pixels, uint ceiling) {
    plane += own_start(pixel_count(extent));
    uint index = get_global_id(0);
    if (index < pixel_count(extent)) {
        plane[index] =
            corrected(plane[index], pixels[index % (extent.width * extent.height)], ceiling);
    }
}

// A weighted sum along x or y. Edge pixels repeat outwards.
kernel void smooth(global const ushort *input, Extent extent, uint along_y,
                   global const uint *weights, int radius, uint shift, global ushort *output) {
    input += own_start(pixel_count(extent));
    output += own_start(pixel_count(extent));
    uint index = get_global_id(0);
    if (index >= pixel_count(extent)) {
        return;
    }
    int at = along_y ? index / extent.width % extent.height : index % extent.width;
    int last = (along_y ? extent.height : extent.width) - 1, step = along_y ? extent.width : 1;
    uint sum = 1u << shift >> 1;
    for (int offset = -radius; offset <= radius; offset++) {
        sum += weights[offset + radius] * input[index + (clamp(at + offset, 0, last) - at) * step];
    }
    output[index] = sum >> shift;
}

// The keys of an octet's columns in another row, flipped.
ushort8 keys_in_row(global const ushort *plane, Extent extent, Octet octet, uint row, ushort flip) {
    octet.row = row;
    return load_keys(plane, extent, octet) ^ flip;
}

// The least key within `radius` along y; with `flip` 0xffff the greatest. A work-item makes eight
// columns of 2 * radius + 1 rows, whose windows all hold one pivot, from two running minima (van
// Herk's method). So the work does not grow with the radius.
//
// If `is_last`, the result is the plane's background. `plane` then gets how far it lies from that,
// taken from `white` unless that is 0.
kernel void extremum_in_column(global const ushort *restrict input, Extent extent, int radius,
                               uint flip, global ushort *restrict output, uint is_last, uint white,
                               global ushort *restrict plane) {
    Octet octet = own_octet(extent);
    int len = extent.height, span = 2 * radius + 1, blocks = (len + span - 1) / span;
    if (octet.row / blocks >= extent.depth || octet.first >= octet.end) {
        return;
    }
    int top = octet.row / blocks * len, start = octet.row % blocks * span;
    int end = min(start + span, len), pivot = min(start + radius, len - 1);

    ushort8 running = 0xffff;
    for (int at = max(end - radius, 0); at <= pivot; at++) {
        running = min(running, keys_in_row(input, extent, octet, top + at, flip));
    }
#pragma unroll 4
    for (int at = end - 1; at >= start; at--) {
        octet.row = top + at;
        running = min(running, keys_in_row(input, extent, octet, top + max(at - radius, 0), flip));
        store_keys(running, output, extent, octet);
    }
    running = 0xffff;
#pragma unroll 4
    for (int at = start; at < end; at++) {
        octet.row = top + at;
        running =
            min(running, keys_in_row(input, extent, octet, top + min(at + radius, len - 1), flip));
        ushort8 keys = min(running, load_keys(output, extent, octet)) ^ (ushort)flip;
        if (is_last) {
            keys = abs_diff(load_keys(plane, extent, octet), keys);
            keys = white != 0 ? (ushort)white - keys : keys;
        }
        store_keys(keys, is_last ? plane : output, extent, octet);
    }
}

enum { ROW_SEGMENT = 1024, MOST_LOCAL_RADIUS = 512 };

// The same along x, for a radius up to MOST_LOCAL_RADIUS. A work-group takes a segment of two rows
// into local memory, side by side, and makes the windows four times as long until they are long enough.
kernel void extremum_in_row(global const ushort *input, Extent extent, int radius, uint flip,
                            global ushort *output) {
    local ushort2 keys[2][ROW_SEGMENT + 2 * MOST_LOCAL_RADIUS];
    uint segments = (extent.width + ROW_SEGMENT - 1) / ROW_SEGMENT;
    int id = get_local_id(0), size = get_local_size(0), width = extent.width;
    int left = get_group_id(0) % segments * ROW_SEGMENT, len = min(width - left, (int)ROW_SEGMENT);
    uint row = (uint)get_group_id(0) / segments * 2, below = row + 1 < row_count(extent) ? width : 0;
    input += own_start(pixel_count(extent)) + row * width;
    output += own_start(pixel_count(extent)) + row * width + left;
#pragma unroll 5
    for (int at = id; at < len + 2 * radius; at += size) {
        int x = clamp(left + at - radius, 0, width - 1);
        keys[0][at] = (ushort2)(input[x], input[x + below]) ^ (ushort)flip;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int own = 0, window = 1;
    for (; 4 * window <= 2 * radius; window *= 4, own ^= 1) {
        for (int at = id; at + 4 * window <= len + 2 * radius; at += size) {
            local const ushort2 *from = keys[own] + at;
            keys[own ^ 1][at] =
                min(min(from[0], from[window]), min(from[2 * window], from[3 * window]));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    int last = 2 * radius + 1 - window;
    for (int at = id; at < len; at += size) {
        local const ushort2 *from = keys[own] + at;
        ushort2 early = min(from[0], from[min(window, last)]);
        ushort2 both = min(early, min(from[min(2 * window, last)], from[last])) ^ (ushort)flip;
        output[at] = both.x;
        output[at + below] = both.y;
    }
}
