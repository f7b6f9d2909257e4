// A model's steps on either side of its networks. src/count/plan/model/mod.rs has the same
// arithmetic, with its reasons. These kernels take one frame, not a batch.

enum { TOP_ACTIVATION = 127, PIXEL_STEP = 64 };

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
kernel void interpolate_depth(global const uchar *output, Tile tile, uint plane_width, uint core,
                              global ushort *depth) {
    uint across = tile.size[0] / 2, width = tile.end[0] - tile.start[0];
    uint x = tile.start[0] + get_global_id(0) % width, y = tile.start[1] + get_global_id(0) / width;
    if (y >= tile.end[1]) {
        return;
    }
    uint column = place_in_tile(x, tile.step, tile.resampled[0], tile.corner[0]);
    uint row = place_in_tile(y, tile.step, tile.resampled[1], tile.corner[1]);
    uint own = interpolated(output + 4 * across * (tile.size[1] / 2), across, column, row);
    bool is_set = own > core || interpolated(output, across, column, row) > TOP_ACTIVATION * 128;
    depth[y * plane_width + x] = is_set ? own + 1 : 0;
}

// Some slices of a stack, one below the other. See src/count/plan/model/stack.rs.
typedef struct {
    uint start, end, stride, width, pitch, views;
    // The rows of a slice in the stack and on the sheet, and the step from the one to the other.
    uint len, resampled, step;
    // The voxels from one place along the axis to the next, and the same for a column and a row.
    uint along, across, down;
} Sheet;

kernel void cut_sheet(global const ushort *levels, Sheet sheet, global ushort *slices) {
    uint index = get_global_id(0), row = index / sheet.width % sheet.pitch;
    uint place = sheet.start + index / sheet.width / sheet.pitch * sheet.stride;
    if (place >= sheet.end) {
        return;
    }
    levels += min(place + sheet.stride / 2, sheet.end - 1) * sheet.along +
              index % sheet.width * sheet.across;
    int side = 2 * max(sheet.step, (uint)PIXEL_STEP), top = (2 * row + 1) * sheet.step - side / 2;
    uint sum = side / 2;
    for (int at = top >> 7; row < sheet.resampled && 128 * at < top + side; at++) {
        uint covered = min(top + side, 128 * at + 128) - max(top, 128 * at);
        sum += covered * levels[clamp(at, 0, (int)sheet.len - 1) * sheet.down];
    }
    slices[index] = sum / side;
}

// Adds the depth that was found in a sheet to the stack's. Where `is_first`, that has none yet.
kernel void add_sheet(global const ushort *found, Sheet sheet, uint is_first, global ushort *mean) {
    uint column = get_global_id(0) % sheet.width, row = get_global_id(0) / sheet.width % sheet.len;
    uint place = sheet.start + get_global_id(0) / sheet.width / sheet.len;
    if (place >= sheet.end) {
        return;
    }
    found += (place - sheet.start) / sheet.stride * sheet.pitch * sheet.width + column;
    uint at = place_in_tile(row, sheet.step, sheet.resampled, 0);
    uint depth = found[at / 16 * sheet.width] * (16 - at % 16) +
                 found[(at + 15) / 16 * sheet.width] * (at % 16);
    mean += place * sheet.along + column * sheet.across + row * sheet.down;
    *mean = (is_first ? 0 : *mean) + (depth / 16 + sheet.views - 1) / sheet.views;
}
