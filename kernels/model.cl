// A model's steps on either side of its networks. src/count/plan/model/mod.rs has the same
// arithmetic, with its reasons. These kernels take one frame of one plane, not a batch or a stack.

enum { TOP_LEVEL = 1023, TOP_ACTIVATION = 127, PIXEL_STEP = 64 };

typedef struct {
    // A low and a high word. They are zero between frames.
    uint gaps[2];
    uint low, limit, gain;
} Normalization;

// Adds the least key of each 2x2 block to `counts`, and sums the gaps between their middle two.
kernel void count_blocks(global const ushort *plane, Extent extent, global uint *counts,
                         global Normalization *found) {
    local uint near[LOCAL_BINS];
    local uint group_gaps;
    uint across = extent.width / 2, blocks = across * (extent.height / 2), gaps = 0;
    if (get_local_id(0) == 0) {
        group_gaps = 0;
    }
    Histogram own =
        start_histogram(near, counts, plane[get_group_id(0) % extent.height * extent.width]);
    for (uint block = get_global_id(0); block < blocks; block += get_global_size(0)) {
        global const ushort *keys = plane + 2 * (block / across * extent.width + block % across);
        uint a = keys[0], b = keys[1], c = keys[extent.width], d = keys[extent.width + 1];
        add_key(own, min(min(a, b), min(c, d)));
        gaps += abs_diff(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)));
    }
    atomic_add(&group_gaps, gaps);
    end_histogram(own);
    if (get_local_id(0) == 0) {
        add_long(found->gaps, group_gaps);
    }
}

// Runs as one work-group. It leaves `counts` cleared for the next frame.
kernel void choose_levels(global uint *counts, global Normalization *found) {
    local uint share_blocks[LARGEST_GROUP];
    local uint keys[3];
    uint id = get_local_id(0), size = get_local_size(0),
         share = (MOST_BINS / 4 + size - 1) / size * 4;
    uint start = min(id * share, (uint)MOST_BINS), end = min(start + share, (uint)MOST_BINS);
    uint4 sums = 0;
    for (uint key = start; key < end; key += 4) {
        sums += ((global const uint4 *)counts)[key / 4];
    }
    uint own = sums.x + sums.y + sums.z + sums.w, blocks = 0, below = 0;
    share_blocks[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint other = 0; other < size; other++) {
        below = other == id ? blocks : below;
        blocks += share_blocks[other];
    }
    uint ranks[3] = {blocks / 100, (ulong)blocks * 998 / 1000, blocks - 1};
    for (uint key = start; own != 0 && key < end; key++) {
        uint count = counts[key];
        for (int which = 0; which < 3; which++) {
            if (ranks[which] - below < count) {
                keys[which] = key;
            }
        }
        below += count;
    }
    for (uint key = start; own != 0 && key < end; key += 4) {
        ((global uint4 *)counts)[key / 4] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id != 0) {
        return;
    }
    uint low = 0, limit = 65535;
    if (blocks != 0) {
        ulong gaps = upsample(found->gaps[1], found->gaps[0]);
        uint span = keys[1] - keys[0], sparse = (keys[2] - keys[0]) / 2;
        sparse = span > 4 ? min(sparse, (uint)(96 * gaps / blocks)) : sparse;
        low = keys[0];
        limit = 3 * max(max(span, sparse), max((uint)(16 * gaps / blocks), 16u));
    }
    Normalization chosen = {{0, 0}, low, limit, (TOP_LEVEL << 16) / limit};
    *found = chosen;
}

kernel void normalize_keys(global ushort *plane, uint pixels, global const Normalization *by) {
    for (uint index = get_global_id(0); index < pixels; index += get_global_size(0)) {
        plane[index] = min(sub_sat((uint)plane[index], by->low), by->limit) * by->gain >> 16;
    }
}

// A tile of a network's input. The first of each pair is along x.
typedef struct {
    // In 64ths of the plane's pixels.
    uint step;
    // In resampled pixels: the whole plane's size, and the tile's corner and size.
    uint resampled[2], corner[2], size[2];
    // The pixels that are to be made, or whose votes count.
    uint start[2], end[2];
} Tile;

// The mean level in the box of a resampled pixel. Places are in 128ths of the plane's pixels.
uint box_mean(global const ushort *levels, Extent extent, int step, int x, int y) {
    int side = 2 * max(step, (int)PIXEL_STEP);
    int left = (2 * x + 1) * step - side / 2, top = (2 * y + 1) * step - side / 2;
    uint sum = 0, total = side * side;
    for (int row = top >> 7; 128 * row < top + side; row++) {
        global const ushort *line = levels + clamp(row, 0, (int)extent.height - 1) * extent.width;
        uint in_row = 0;
        for (int column = left >> 7; 128 * column < left + side; column++) {
            uint covered = min(left + side, 128 * column + 128) - max(left, 128 * column);
            in_row += covered * line[clamp(column, 0, (int)extent.width - 1)];
        }
        sum += (min(top + side, 128 * row + 128) - max(top, 128 * row)) * in_row;
    }
    return (sum + total / 2) / total;
}

// Makes a network's input: a quad for each 2x2 resampled pixels.
kernel void resample(global const ushort *levels, Extent extent, Tile tile,
                     global const uchar *curve, global uint *quads) {
    uint index = get_global_id(0), across = tile.size[0] / 2, quad = 0;
    if (index >= across * (tile.size[1] / 2)) {
        return;
    }
    for (uint channel = 0; channel < 4; channel++) {
        uint x = tile.corner[0] + 2 * (index % across) + channel % 2;
        uint y = tile.corner[1] + 2 * (index / across) + channel / 2;
        if (x < tile.resampled[0] && y < tile.resampled[1]) {
            quad |= (uint)curve[box_mean(levels, extent, tile.step, x, y)] << 8 * channel;
        }
    }
    quads[index] = quad;
}

// A pixel of one of a network's output planes, which is `across` quads wide.
uint output_at(global const uchar *plane, uint across, uint x, uint y) {
    return plane[4 * (y / 2 * across + x / 2) + 2 * (y % 2) + x % 2];
}

// Counts the size network's second output where its first finds a nucleus. `scale` is its last
// layer's, and the tile's `start` and `end` are pixels of its output planes.
kernel void count_votes(global const uchar *output, Tile tile, uint scale, global uint *votes) {
    local uint group_votes[TOP_ACTIVATION + 1];
    for (uint bin = get_local_id(0); bin <= TOP_ACTIVATION; bin += get_local_size(0)) {
        group_votes[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint across = tile.size[0] / scale, width = tile.end[0] - tile.start[0];
    uint x = tile.start[0] + get_global_id(0) % width, y = tile.start[1] + get_global_id(0) / width;
    if (y < tile.end[1] && output_at(output, across, x, y) > TOP_ACTIVATION / 2) {
        atomic_inc(
            &group_votes[output_at(output + 4 * across * (tile.size[1] / scale), across, x, y)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin <= TOP_ACTIVATION; bin += get_local_size(0)) {
        if (group_votes[bin] != 0) {
            atomic_add(&votes[bin], group_votes[bin]);
        }
    }
}

// Where a pixel of the plane lies in the tile, in 16ths of a resampled pixel.
uint place_in_tile(uint at, uint step, uint resampled, uint corner) {
    uint place = sub_sat(((2 * at + 1) * 8 * PIXEL_STEP + step / 2) / step, 8u);
    return min(place, 16 * (resampled - 1)) - 16 * corner;
}

// In 256ths. A neighbour without weight is not read, since it may lie outside.
uint interpolated(global const uchar *plane, uint across, uint x, uint y) {
    uint left = x / 16, right = (x + 15) / 16, above = y / 16, below = (y + 15) / 16;
    uint upper = output_at(plane, across, left, above) * (16 - x % 16) +
                 output_at(plane, across, right, above) * (x % 16);
    uint lower = output_at(plane, across, left, below) * (16 - x % 16) +
                 output_at(plane, across, right, below) * (x % 16);
    return upper * (16 - y % 16) + lower * (y % 16);
}

// Brings the cell network's output back to the plane's pixels from the tile's `start` to its `end`.
kernel void interpolate_depth(global const uchar *output, Tile tile, uint plane_width,
                              global ushort *depth) {
    uint across = tile.size[0] / 2, width = tile.end[0] - tile.start[0];
    uint x = tile.start[0] + get_global_id(0) % width, y = tile.start[1] + get_global_id(0) / width;
    if (y >= tile.end[1]) {
        return;
    }
    uint column = place_in_tile(x, tile.step, tile.resampled[0], tile.corner[0]);
    uint row = place_in_tile(y, tile.step, tile.resampled[1], tile.corner[1]), key = 0;
    if (interpolated(output, across, column, row) > TOP_ACTIVATION * 128) {
        key = interpolated(output + 4 * across * (tile.size[1] / 2), across, column, row) + 1;
    }
    depth[y * plane_width + x] = key;
}
