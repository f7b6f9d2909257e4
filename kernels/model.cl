// A model's steps on either side of its networks. src/count/plan/model has the same arithmetic,
// with its reasons.
//
// The host does not wait to learn a frame's diameter. It lays out the tiles for the least that it
// expects, and runs the frame again if that was too great. A frame that is resampled to fewer pixels
// than the tiles hold has blocks beyond its edges, in which every layer gives zeros.

enum { TOP_ACTIVATION = 127, PIXEL_STEP = 64, SQUARE = 4, INTERPOLATED_ROWS = 8 };

// A tile of a network's input. The first of each pair is along x.
typedef struct {
    // In 64ths of the plane's pixels. If `is_found`, a greater step in the frame's header holds.
    uint step, is_found;
    // The side of a block, and the greatest mean of a quiet one.
    uint block, dark;
    // In resampled pixels: the tile's corner and size, and the part whose outputs are used.
    uint corner[2], size[2], start[2], end[2];
} Tile;

uint own_step(Tile tile, global const uint *header) {
    return tile.is_found ? max(tile.step, header[own_start(HEADER_WORDS) + HEADER_STEP]) : tile.step;
}

uint2 resampled_size(Extent extent, uint step) {
    return ((uint2)(extent.width, extent.height) * PIXEL_STEP + step - 1) / step;
}

// The mean level in the box of a resampled pixel. Places are in 128ths of the plane's pixels.
uint box_mean(global const ushort *levels, Extent extent, int step, int x, int y) {
    if (step == PIXEL_STEP) {
        return levels[y * extent.width + x];
    }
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

// A network's input for the 2x2 resampled pixels from `corner` on.
uint resampled_quad(global const ushort *levels, Extent extent, uint step,
                    global const uchar *curve, uint2 corner) {
    uint quad = 0;
    for (uint channel = 0; channel < 4; channel++) {
        uint x = corner.x + channel % 2, y = corner.y + channel / 2;
        if (x * step < extent.width * PIXEL_STEP && y * step < extent.height * PIXEL_STEP) {
            quad |= (uint)curve[box_mean(levels, extent, step, x, y)] << 8 * channel;
        }
    }
    return quad;
}

uint block_count(Tile tile) {
    return tile.size[0] / tile.block * (tile.size[1] / tile.block);
}

// Makes a network's input, with a work-group for each block. A block that is not quiet marks itself
// and its neighbours in `is_live`, which is zero between networks.
__attribute__((reqd_work_group_size(128, 1, 1)))
kernel void resample(global const ushort *levels, Extent extent, Tile tile,
                     global const uint *header, global const uchar *curve, global uint *quads,
                     global uint *is_live) {
    local uint least, most, total, gaps;
    uint id = get_local_id(0), step = own_step(tile, header);
    if (id == 0) {
        least = 0xffff;
        most = total = gaps = 0;
    }
    uint2 blocks = (uint2)(tile.size[0], tile.size[1]) / tile.block;
    uint2 block = (uint2)(get_group_id(0) % blocks.x, get_group_id(0) / blocks.x);
    uint2 origin = (uint2)(tile.corner[0], tile.corner[1]), corner = origin + block * tile.block;
    uint2 size = resampled_size(extent, step);
    uint across = tile.size[0] / 2, side = tile.block / 2;
    levels += own_start(pixel_count(extent));
    quads += own_start(across * (tile.size[1] / 2)) + (block.y * across + block.x) * side;
    for (uint at = id; at < side * side; at += get_local_size(0)) {
        uint2 place = (uint2)(at % side, at / side);
        quads[place.y * across + place.x] =
            resampled_quad(levels, extent, step, curve, corner + 2 * place);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    uint2 squares = min(sub_sat(size, corner), (uint2)(tile.block)) / SQUARE;
    uint count = squares.x * squares.y;
    for (uint at = id; at < count; at += get_local_size(0)) {
        uint sum = 0, gap = 0, first = 2 * (at / squares.x * across + at % squares.x);
        for (uint quad = 0; quad < 4; quad++) {
            uint4 own = convert_uint4(as_uchar4(quads[first + quad / 2 * across + quad % 2]));
            uint one = max(min(own.x, own.y), min(own.z, own.w));
            uint other = min(max(own.x, own.y), max(own.z, own.w));
            sum += one + other;
            gap += abs_diff(one, other);
        }
        atomic_min(&least, sum);
        atomic_max(&most, sum);
        atomic_add(&total, sum);
        atomic_add(&gaps, gap);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    bool is_quiet = tile.dark > 0 && total <= 8 * tile.dark * count &&
                    4 * count * sub_sat(most, least) <= 29 * gaps + 64 * count;
    uint2 near = block + (uint2)(id % 3, id / 3) - 1;
    if (id < 9 && !is_quiet && all(near < blocks) && all(origin + near * tile.block < size)) {
        atomic_xchg(&is_live[own_start(block_count(tile)) + near.y * blocks.x + near.x], 1);
    }
}

// Called by the kernel that takes a network's output.
void clear_live_blocks(Tile tile, global uint *is_live) {
    for (uint at = get_global_id(0); at < block_count(tile); at += get_global_size(0)) {
        is_live[own_start(block_count(tile)) + at] = 0;
    }
}

// A pixel of one of a network's output planes, which is `across` quads wide.
uint output_at(global const uchar *plane, uint across, uint x, uint y) {
    return plane[4 * (y / 2 * across + x / 2) + 2 * (y % 2) + x % 2];
}

// Counts the size network's second output where its first finds a nucleus. `scale` is its last
// layer's, and here the tile's `start` and `end` are pixels of its own output planes.
kernel void count_votes(global const uchar *output, global uint *is_live, Tile tile, uint scale,
                        global uint *votes) {
    local uint group_votes[TOP_ACTIVATION + 1];
    clear_live_blocks(tile, is_live);
    for (uint bin = get_local_id(0); bin <= TOP_ACTIVATION; bin += get_local_size(0)) {
        group_votes[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint across = tile.size[0] / scale, width = tile.end[0] - tile.start[0];
    uint x = tile.start[0] + get_global_id(0) % width, y = tile.start[1] + get_global_id(0) / width;
    output += own_start(8 * across * (tile.size[1] / scale));
    votes += own_start(TOP_ACTIVATION + 1);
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

// What the votes need to decide. If `is_second`, they decide only what a band has left undecided.
typedef struct {
    uint least_weight, least_diameter, is_second;
} Quorum;

// Takes the diameter that one in `share` of the votes lie below, and clears them. Runs as one
// work-group for each frame. `sizes` has the diameter and the step of each output of the size
// network, and after them those of a frame without votes.
kernel void choose_diameter(global uint *votes, global const uint2 *sizes, uint share,
                            Quorum quorum, global uint *header) {
    local ulong weighted[TOP_ACTIVATION + 1];
    votes += own_start(TOP_ACTIVATION + 1);
    for (uint bin = get_local_id(0); bin <= TOP_ACTIVATION; bin += get_local_size(0)) {
        weighted[bin] = (ulong)votes[bin] * (65536 / sizes[bin].x);
        votes[bin] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    header += own_start(HEADER_WORDS);
    if (get_local_id(0) != 0 || (quorum.is_second && !header[HEADER_IS_UNDECIDED])) {
        return;
    }
    ulong total = 0, passed = 0;
    for (uint bin = 0; bin <= TOP_ACTIVATION; bin++) {
        total += weighted[bin];
    }
    uint chosen = 0;
    for (ulong middle = total / share; chosen <= TOP_ACTIVATION; chosen++) {
        passed += weighted[chosen];
        if (passed > middle) {
            break;
        }
    }
    bool is_undecided = total < quorum.least_weight || sizes[chosen].x < quorum.least_diameter;
    if (!quorum.is_second) {
        header[HEADER_IS_UNDECIDED] = is_undecided;
    }
    // Until the frame is run again, the greatest diameter makes the least work.
    uint2 size = sizes[is_undecided ? TOP_ACTIVATION : chosen];
    header[HEADER_DIAMETER] = size.x;
    header[HEADER_STEP] = size.y;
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

// The first of a plane's `len` pixels whose place is not before a resampled pixel.
uint first_pixel(uint at, uint step, uint resampled, uint len) {
    if (at == 0 || at >= resampled) {
        return at == 0 ? 0 : len;
    }
    return min(((16 * at + 8) * step - step / 2 + 8 * PIXEL_STEP - 1) / (16 * PIXEL_STEP), len);
}

// Brings the cell network's output back to the plane's pixels that lie in the tile's own part.
// Each work-item takes some rows of a column, and more of them if the step is greater than expected.
kernel void interpolate_depth(global const uchar *output, global uint *is_live, Extent extent,
                              Tile tile, global const uint *header, uint core,
                              global ushort *depth) {
    clear_live_blocks(tile, is_live);
    uint across = tile.size[0] / 2, plane_len = 4 * across * (tile.size[1] / 2);
    uint step = own_step(tile, header);
    uint2 size = resampled_size(extent, step);
    uint left = first_pixel(tile.start[0], step, size.x, extent.width);
    uint width = first_pixel(tile.end[0], step, size.x, extent.width) - left;
    uint top = first_pixel(tile.start[1], step, size.y, extent.height);
    uint bottom = first_pixel(tile.end[1], step, size.y, extent.height);
    output += own_start(2 * plane_len);
    depth += own_start(pixel_count(extent));
    uint items = width * ((bottom - top + INTERPOLATED_ROWS - 1) / INTERPOLATED_ROWS);
    for (uint item = get_global_id(0); item < items; item += get_global_size(0)) {
        uint x = left + item % width, first = top + item / width * INTERPOLATED_ROWS;
        uint column = place_in_tile(x, step, size.x, tile.corner[0]);
        for (uint y = first; y < min(first + INTERPOLATED_ROWS, bottom); y++) {
            uint row = place_in_tile(y, step, size.y, tile.corner[1]);
            uint own = interpolated(output + plane_len, across, column, row);
            uint inside = interpolated(output, across, column, row);
            depth[y * extent.width + x] = own > core || inside > TOP_ACTIVATION * 128 ? own + 1 : 0;
        }
    }
}

// Some slices of a stack, one below the other. See src/count/plan/model/stack.rs. A batch of stacks
// with a model is one stack.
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
