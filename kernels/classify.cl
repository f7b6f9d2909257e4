// From pixels to mask bits. A work-item makes one byte of the mask, so neighbouring work-items
// read neighbouring pixels, and none shares its output. Devices are little-endian.

kernel void classify_range(global const uchar *frame, FrameView view, Extent extent, int choice,
                           uint low, uint high, global uchar *mask, global uint *header) {
    start_header(header);
    Octet octet = own_octet(extent);
    if (octet.row >= row_count(extent)) {
        return;
    }
    Line line = line_of(frame, &view, extent, octet.row);
    uint bits = 0;
    for (uint x = octet.first; x < octet.end; x++) {
        uint key = selected_at(&view, &line, x, choice);
        bits |= (uint)(low <= key && key <= high) << (x % 8);
    }
    mask[octet.place] = bits;
}

// `table` has a bit for each colour: number red << 16 | green << 8 | blue.
kernel void classify_colors(global const uchar *frame, FrameView view, Extent extent,
                            global const uint *table, uint shift, global uchar *mask,
                            global uint *header) {
    start_header(header);
    Octet octet = own_octet(extent);
    if (octet.row >= row_count(extent)) {
        return;
    }
    Line line = line_of(frame, &view, extent, octet.row);
    uint bits = 0;
    for (uint x = octet.first; x < octet.end; x++) {
        uint3 color = color_at(&view, &line, x) >> shift;
        uint index = min(color.x, 255u) << 16 | min(color.y, 255u) << 8 | min(color.z, 255u);
        bits |= (table[index / 32] >> (index % 32) & 1) << (x % 8);
    }
    mask[octet.place] = bits;
}

// `table` has a bit for each key of a plane.
kernel void lookup(global const ushort *plane, Extent extent, global const uint *table,
                   global uchar *mask, global uint *header) {
    plane += own_start(pixel_count(extent));
    start_header(header);
    Octet octet = own_octet(extent);
    if (octet.row >= row_count(extent)) {
        return;
    }
    uint bits = 0;
    for (uint x = octet.first; x < octet.end; x++) {
        uint key = plane[octet.row * extent.width + x];
        bits |= (table[key / 32] >> (key % 32) & 1) << (x % 8);
    }
    mask[octet.place] = bits;
}
