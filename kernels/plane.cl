// The steps from plane to plane. A plane has a 16-bit key for each pixel, without padding.

// For each pixel of one plane, `pixels` has a word with the reference in its high half and the dark
// level in its low, and a gain in 65,536ths.
kernel void correct(global ushort *plane, Extent extent, global const uint2 *pixels, uint ceiling) {
    plane += own_start(pixel_count(extent));
    uint index = get_global_id(0);
    if (index < pixel_count(extent)) {
        uint2 pixel = pixels[index % (extent.width * extent.height)];
        ulong product = (ulong)sub_sat((uint)plane[index], pixel.x & 0xffff) * pixel.y;
        plane[index] = abs_diff(min((uint)((product + 32768) >> 16), ceiling), pixel.x >> 16);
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

// The least key within `radius` along x or y; with `flip` 0xffff the greatest. A work-item makes
// 2 * radius + 1 neighbouring outputs, whose windows all hold one pivot, from two running minima
// (van Herk's method). So the work does not grow with the radius.
kernel void extremum(global const ushort *input, Extent extent, uint along_y, int radius, uint flip,
                     global ushort *output) {
    input += own_start(pixel_count(extent));
    output += own_start(pixel_count(extent));
    int len = along_y ? extent.height : extent.width, span = 2 * radius + 1;
    uint blocks = (len + span - 1) / span, step = along_y ? extent.width : 1;
    // Along y, neighbouring work-items take neighbouring columns, and so read memory together.
    uint column = get_global_id(0) % step, block = get_global_id(0) / step;
    uint line = block / blocks;
    if (line >= (along_y ? extent.depth : row_count(extent))) {
        return;
    }
    input += line * len * step + column;
    output += line * len * step + column;
    int start = block % blocks * span, end = min(start + span, len);
    int pivot = min(start + radius, len - 1), taken = pivot + 1;

    uint running = 0xffff;
    for (int at = end - 1; at >= start; at--) {
        while (taken > max(at - radius, 0)) {
            running = min(running, input[--taken * step] ^ flip);
        }
        output[at * step] = running;
    }
    running = 0xffff;
    for (int at = start; at < end; at++) {
        running = min(running, input[min(at + radius, len - 1) * step] ^ flip);
        output[at * step] = min(running, (uint)output[at * step]) ^ flip;
    }
}

// How far the plane lies from its background; taken from `white` unless that is 0.
kernel void keep_detail(global ushort *plane, Extent extent, global const ushort *background,
                        uint white) {
    plane += own_start(pixel_count(extent));
    background += own_start(pixel_count(extent));
    uint index = get_global_id(0);
    if (index < pixel_count(extent)) {
        uint detail = abs((int)plane[index] - (int)background[index]);
        plane[index] = white != 0 ? white - detail : detail;
    }
}
